import { rebuildMessages } from "./stripped-chat";
import { promptTextOf, type Message, type Trace } from "../trace";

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
export function coreOf({
  messages,
  prompt = "",
  first_input: first,
}: Pick<Trace, "messages" | "prompt"> & { first_input?: unknown }): string {
  // The last output of a verl session has the earlier ones in its prompt.
  return (typeof first === "string" ? turnsIn(first) : (messages ?? turnsIn(prompt)))
    .filter(({ role }) => role !== "system")
    .map(({ content }) => content)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
}

/** Without the date that Llama's template adds, which changes while a run trains. "" for none. */
export function systemMessageOf({ messages, prompt = "" }: Pick<Trace, "messages" | "prompt">): string {
  return (messages ?? turnsIn(prompt))
    .filter(({ role }) => role === "system")
    .map(({ content }) => content.replace(/^(?:Today Date|Current date): .*/gim, ""))
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
}

/** The user's last message as it was written, without the chat template. */
export function questionOf(trace: Pick<Trace, "messages" | "prompt">): string {
  const turns = trace.messages ?? turnsIn(trace.prompt ?? "");
  return (turns.findLast(({ role }) => role === "user")?.content ?? promptTextOf(trace)).trim();
}
