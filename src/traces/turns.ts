import { UserError } from "../common/errors";
import { isList, isObject, type JsonObject } from "./json";

const OPENING = "<think>";
const CLOSING = "</think>";

/** Puts reasoning that was kept apart before the answer, unless the answer holds it already. */
export function withReasoning(answer: string, reasoning: unknown): string {
  if (typeof reasoning !== "string" || reasoning.trim() === "") return answer;
  // A short thought may stand in the answer by chance, so it counts only before a closing tag or at the start.
  const thought = answer.includes(CLOSING) ? answer.slice(0, answer.lastIndexOf(CLOSING) + CLOSING.length) : null;
  const opening = answer.trimStart().replace(/^<think>\s*/, "");
  if (thought?.includes(reasoning.trim()) || opening.startsWith(reasoning.trim())) return answer;
  const [before, after] = [reasoning.includes(OPENING) ? "" : OPENING, reasoning.includes(CLOSING) ? "" : CLOSING];
  return before + reasoning + after + answer;
}

/** The text of a message's content, with its reasoning parts in tags. Undefined if it holds anything but text. */
export function contentText(content: unknown): string | undefined {
  if (content === null) return "";
  if (typeof content === "string") return content;
  if (!isList(content) || !content.every(isObject)) return undefined;
  let [text, reasoning] = ["", ""];
  for (const part of content) {
    // Inspect keeps redacted reasoning as ciphertext.
    const thought = part["redacted"] ? "" : (part["reasoning"] ?? part["thinking"]);
    if (typeof thought === "string") reasoning += thought;
    else if (typeof part["text"] !== "string") return undefined;
    else if (part["type"] === "reasoning" || part["type"] === "thinking") reasoning += part["text"];
    else text += part["text"];
  }
  return withReasoning(text, reasoning);
}

function turnText(turn: JsonObject): string | undefined {
  const content = contentText(turn["content"] ?? null);
  if (content === undefined) return undefined;
  if (turn["role"] !== "assistant") return `<tool_response>\n${content}\n</tool_response>`;
  const calls = (isList(turn["tool_calls"]) ? turn["tool_calls"] : []).map((call) => {
    const described = isObject(call) && isObject(call["function"]) ? call["function"] : call;
    return `<tool_call>\n${JSON.stringify(described)}\n</tool_call>`;
  });
  const answer = [content, ...calls].filter(Boolean).join("\n");
  return withReasoning(answer, turn["reasoning_content"] ?? turn["reasoning"] ?? turn["thinking"]);
}

const isReply = (turn: unknown): turn is JsonObject => isObject(turn) && turn["role"] === "assistant";

/** What the model wrote, from text, an assistant's turn, turns that start with one, or one choice of an API's reply. */
export function responseText(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  if (isReply(value)) return turnText(value);
  if (isList(value) && isReply(value[0])) {
    const texts = value.map((turn) => (isObject(turn) ? turnText(turn) : undefined));
    return texts.includes(undefined) ? undefined : texts.join("\n");
  }
  if (!isObject(value)) return undefined;
  if (isObject(value["message"])) return turnText({ role: "assistant", ...value["message"] });
  return "finish_reason" in value && typeof value["text"] === "string" ? value["text"] : undefined;
}

/** A transcript's last assistant turn, and the turns before it. Only tools may speak after it. */
export function splitTranscript(turns: unknown): { earlier: unknown[] | undefined; reply: unknown } {
  const last = isList(turns) ? turns.findLastIndex((turn) => !isObject(turn) || turn["role"] !== "tool") : -1;
  // An earlier one, in a prompt that ends with its question, is a worked example.
  if (!isList(turns) || !isReply(turns[last])) throw new UserError("its messages do not end with an assistant's turn");
  return { earlier: last > 0 ? turns.slice(0, last) : undefined, reply: turns[last] };
}
