import { UserError } from "../../common/errors";
import { structureIn } from "../containers/cells";
import { isList, isObject, type JsonObject } from "../containers/json";
import type { MerciInfo } from "../merci-info";
import { messagesIn } from "./messages";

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
    const isThought = part["type"] === "reasoning" || part["type"] === "thinking" || part["thought"] === true;
    // An image's `value` is its address.
    const written = part["text"] ?? (isThought || part["type"] === "text" ? (part["value"] ?? part["content"]) : null);
    if (typeof thought === "string") reasoning += thought;
    else if (typeof written !== "string") return undefined;
    else if (isThought) reasoning += written;
    else text += written;
  }
  return withReasoning(text, reasoning);
}

/** With the spaces that chat templates write. */
function spacedJson(value: unknown): string {
  return JSON.stringify(value ?? null, null, 1).replace(/(,?)\n */g, (_, comma: string) => comma && ", ");
}

/** As a model writes it: the name and the arguments, without the id and the quoting that an API adds. */
function callText(logged: unknown): string {
  const parsed = (value: unknown): unknown => (typeof value === "string" ? structureIn(value) : value);
  const call = parsed(logged);
  const inner = isObject(call) && isObject(call["function"]) ? call["function"] : call;
  // Inspect has the name under `function`.
  const name = isObject(inner) ? (inner["name"] ?? inner["function"] ?? inner["function_name"]) : undefined;
  const given = isObject(inner) ? (inner["arguments"] ?? inner["args"] ?? inner["input"]) : undefined;
  const written = name ? { name, arguments: parsed(given ?? {}) } : inner;
  return `<tool_call>\n${typeof written === "string" ? written : spacedJson(written)}\n</tool_call>`;
}

type Role = NonNullable<MerciInfo["turns"]>[number]["role"];

function roleOf({ role }: JsonObject): Role {
  return role === "assistant" || role === "user" ? role : "tool";
}

function turnText(turn: JsonObject): string | undefined {
  const [role, given] = [roleOf(turn), turn["content"] ?? null];
  // A tool may answer with any JSON.
  const content = contentText(given) ?? (role === "tool" ? spacedJson(given) : undefined);
  if (content === undefined) return undefined;
  if (role === "user") return `<user>\n${content}\n</user>`;
  if (role === "tool") return `<tool_response>\n${content}\n</tool_response>`;
  const calls = (isList(turn["tool_calls"]) ? turn["tool_calls"] : []).map(callText);
  const answer = [content, ...calls].filter(Boolean).join("\n");
  return withReasoning(answer, turn["reasoning_content"] ?? turn["reasoning"] ?? turn["thinking"]);
}

export const isReply = (turn: unknown): turn is JsonObject => isObject(turn) && turn["role"] === "assistant";

export interface Reply {
  text: string;
  /** Where someone besides the policy wrote a part. */
  turns?: MerciInfo["turns"];
  /** Of a whole episode: the turns before the policy's first. */
  earlier?: JsonObject[] | undefined;
}

export function replyOfParts(parts: readonly { role: Role; text: string }[]): Reply {
  const turns = parts.map(({ role, text }) => ({ role, length: text.length }));
  const text = parts.map((part) => part.text).join("");
  return turns.some(({ role, length }) => role !== "assistant" && length > 0) ? { text, turns } : { text };
}

function replyOfEpisode(messages: JsonObject[]): Reply | undefined {
  const first = messages.findIndex(isReply);
  const turns = messages.slice(first);
  const texts = turns.map(turnText);
  if (first < 0 || texts.includes(undefined)) return undefined;
  // The line breaks between turns are ours, and so no part of what the policy wrote.
  const parts = turns.map((turn, at) => {
    const [role, next] = [roleOf(turn), turns[at + 1]];
    const before = role !== "assistant" && isReply(turns[at - 1]) ? "\n" : "";
    return { role, text: before + texts[at]! + (next && (role !== "assistant" || isReply(next)) ? "\n" : "") };
  });
  return { ...replyOfParts(parts), earlier: first > 0 ? messages.slice(0, first) : undefined };
}

/** From text, an assistant's turn, an episode from its first assistant's turn, or one choice of an API's reply. */
export function replyOf(value: unknown): Reply | undefined {
  if (typeof value === "string") return { text: value };
  const messages = messagesIn(isList(value) ? value : [value]);
  if (messages) return replyOfEpisode(messages);
  if (!isObject(value)) return undefined;
  if (isObject(value["message"])) return replyOfEpisode([{ role: "assistant", ...value["message"] }]);
  return "finish_reason" in value && typeof value["text"] === "string" ? { text: value["text"] } : undefined;
}

export const responseText = (value: unknown): string | undefined => replyOf(value)?.text;

/** The response is all that follows the last user turn, or in a whole episode all from the first assistant's turn. */
export function splitTranscript(
  value: unknown,
  isEpisode: boolean,
): { earlier: unknown[] | undefined; reply: unknown[] } {
  const turns = messagesIn(value) ?? [];
  // An assistant's turn before the last question is a worked example.
  const asked = isEpisode ? -1 : turns.findLastIndex(({ role }) => role === "user");
  const first = turns.findIndex((turn, at) => at > asked && isReply(turn));
  if (first < 0) throw new UserError("its messages do not end with an assistant's turn");
  return { earlier: first > 0 ? turns.slice(0, first) : undefined, reply: turns.slice(first) };
}

/** What the policy itself wrote of a reply. */
export function ownText({ text, turns }: Reply): string {
  let end = 0;
  const parts = turns?.map(({ role, length }) => [role, text.slice(end, (end += length))] as const);
  return parts?.map(([role, part]) => (role === "assistant" ? part : "")).join("") ?? text;
}
