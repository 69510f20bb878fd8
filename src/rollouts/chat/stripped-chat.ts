import type { Message } from "../trace";

/** What is left of a chat template's turn headers once special tokens are stripped. */
const LAYOUTS = [
  { start: /^(?:system|user)\n/, ending: "\nassistant\n", header: /(?:^|\n)(system|user|assistant)\n/ },
  { start: /^(?:system|user)\n\n/, ending: "assistant\n\n", header: /(^system|user|assistant)\n\n/ },
];

/** Llama 3's template writes this itself, so it must not be in the message as well. */
const LLAMA_PREAMBLE = /^Cutting Knowledge Date: .*\nToday Date: .*\n\n/;

/** The thinking that a template opens for the model, or opens and closes so that it does not think. */
export function openingOf(prompt: string): string {
  return /(?<=assistant\n\n?)<think>\s*(?:<\/think>\s*)?$/.exec(prompt.slice(-60))?.[0] ?? "";
}

/** The messages behind a ChatML or Llama 3 prompt with its special tokens stripped; null if it is neither. */
export function rebuildMessages(prompt: string): Message[] | null {
  const text = prompt.slice(0, prompt.length - openingOf(prompt).length);
  const layout = LAYOUTS.find(({ start, ending }) => start.test(text) && text.endsWith(ending));
  if (!layout) return null;
  const [, ...parts] = text.slice(0, -layout.ending.length).split(layout.header);
  const messages: Message[] = [];
  for (let index = 0; index < parts.length; index += 2) {
    messages.push({ role: parts[index]!, content: parts[index + 1]!.replace(LLAMA_PREAMBLE, "") });
  }
  const turns = messages.slice(messages[0]?.role === "system" ? 1 : 0);
  const alternates = turns.every(({ role }, index) => role === (index % 2 === 0 ? "user" : "assistant"));
  return alternates && turns.length % 2 === 1 ? messages : null;
}
