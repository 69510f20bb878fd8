import { readField, type Fields } from "../fields/fields";
import type { Message } from "../trace";
import { replyOf } from "./turns";

/** Where each family of chat templates hands over to the model. */
const ASSISTANT_HEADER =
  /<\|im_start\|>assistant\n|<\|start_header_id\|>assistant<\|end_header_id\|>\n\n|<start_of_turn>model\n|<｜Assistant｜>|\[\/INST\]|<\|assistant\|>\n?/;
const TEMPLATE_START = /^\s*(?:<[|｜]|<bos>|<start_of_turn>|<s>|\[INST\])/;

/** Whether a prompt still has special tokens of its chat template. */
export const hasTemplate = (prompt: string): boolean => /<[|｜][^<>\n]+[|｜]>/.test(prompt);

/** A templated prompt and its response, from one string; null for any other text. */
export function splitJoined(text: string): { prompt: string; response: string } | null {
  const header = TEMPLATE_START.test(text) ? ASSISTANT_HEADER.exec(text) : null;
  const end = header && header.index + header[0].length;
  return end && header.index > 0 ? { prompt: text.slice(0, end), response: text.slice(end) } : null;
}

/** A transcript may end with the response itself, which must be neither its own context nor part of its group's name. */
function withoutResponse(turns: Message[], response: string | undefined): Message[] | undefined {
  const from = turns.findIndex(({ role }, at) => role === "assistant" && replyOf(turns.slice(at))?.text === response);
  const isLast = turns.at(-1)?.role === "assistant" && turns.at(-1)?.content === response;
  const kept = from >= 0 ? turns.slice(0, from) : isLast ? turns.slice(0, -1) : turns;
  return kept.length > 0 ? kept : undefined;
}

/** Parts the prompt from the response, where one value holds some of both. `value` is the response as it was logged. */
export function settlePrompt(fields: Fields, value: unknown, isMeasured: boolean): Fields {
  const { turns, earlier } = replyOf(value) ?? {};
  const settled = { ...fields, ...(turns && { merci: { ...fields.merci, turns } }) };
  const { prompt, messages, question, prompt_ids: ids, response } = settled;
  if (earlier) return { ...settled, messages: readField("messages", earlier), question: undefined };
  if (Array.isArray(prompt)) settled.prompt = withoutResponse(prompt, response);
  if (messages) settled.messages = withoutResponse(messages, response);
  const joined = isMeasured || turns || ids || typeof value !== "string" ? null : splitJoined(value);
  return joined && (prompt ?? messages ?? question) === undefined ? { ...settled, ...joined } : settled;
}
