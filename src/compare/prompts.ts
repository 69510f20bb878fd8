import { rebuildMessages } from "../traces/stripped-chat";
import type { Message, Trace } from "../traces/trace";

/** Each finds the turns of one family of chat templates. A turn with no role is not the system's. */
const TEMPLATES = [
  /<\|im_start\|>(?<role>\w+)\n(?<content>.*?)<\|im_end\|>/gs,
  /<\|start_header_id\|>(?<role>\w+)<\|end_header_id\|>(?<content>.*?)<\|eot_id\|>/gs,
  /<start_of_turn>(?<role>\w+)\n(?<content>.*?)<end_of_turn>/gs,
  /\[INST\](?:\s*<<SYS>>.*?<<\/SYS>>)?(?<content>.*?)\[\/INST\]/gs,
  /<｜User｜>(?<content>.*?)<｜Assistant｜>/gs,
];

function turnsIn(prompt: string): Message[] {
  const matches = TEMPLATES.map((template) => [...prompt.matchAll(template)]).find((found) => found.length > 0);
  const turns = matches?.map(({ groups }) => ({ role: groups!["role"] ?? "user", content: groups!["content"]! }));
  return turns ?? rebuildMessages(prompt) ?? [{ role: "user", content: prompt }];
}

/** What was asked, without the chat template, the system message or the layout of white space. "" for no prompt. */
export function coreOf({ messages, prompt = "" }: Pick<Trace, "messages" | "prompt">): string {
  return (messages ?? turnsIn(prompt))
    .filter(({ role }) => role !== "system")
    .map(({ content }) => content)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
}

function sharedLength(texts: readonly string[], at: (text: string, index: number) => string | undefined): number {
  let length = 0;
  const [first = ""] = texts;
  while (length < first.length && texts.every((text) => at(text, length) === at(first, length))) length++;
  return length;
}

export interface Wrapper {
  before: string;
  after: string;
}

/** The words that open and close every one of a run's prompts: an instruction, or a template that we do not know. */
export function wrapperOf(cores: readonly string[]): Wrapper {
  if (cores.length < 2) return { before: "", after: "" };
  // Not into a word or a number, which would make "12" look like "2".
  const before = cores[0]!
    .slice(
      0,
      sharedLength(cores, (text, index) => text[index]),
    )
    .replace(/\w+$/, "");
  const rests = cores.map((core) => core.slice(before.length));
  const length = sharedLength(rests, (text, index) => text.at(-1 - index));
  return { before, after: rests[0]!.slice(rests[0]!.length - length).replace(/^\w+/, "") };
}

export function unwrapped(core: string, { before, after }: Wrapper): string {
  return core.slice(before.length, core.length - after.length).trim();
}
