import { isList, isObject, without, type JsonObject } from "../containers/json";

// Every tool has its own way to write a conversation. This file turns each into messages of {role, content, tool_calls}.

const SPEAKERS = new Map([
  ...["human"].map((name) => [name, "user"] as const),
  ...["gpt", "agent", "model", "ai", "bot"].map((name) => [name, "assistant"] as const),
  ...["observation"].map((name) => [name, "tool"] as const),
]);
const ENVIRONMENT = /^env(?:ironment)?$/;
const USUAL_ROLE = /^(?:system|user|assistant|tool|function|env|environment)$/;

/** These keys have other uses too, so they name the speaker only where they hold a usual role. */
const SPEAKER_KEYS = ["from", "source", "speaker", "sender", "author", "type"];
const CONTENT_KEYS = ["content", "value", "message", "text", "parts", "prompt"];

function speakerOf(name: string): string {
  const plain = name.trim().toLowerCase();
  return SPEAKERS.get(plain) ?? plain;
}

const calling = (call: unknown, content: unknown = ""): JsonObject => ({
  role: "assistant",
  content,
  tool_calls: [call],
});

const callIn = (part: unknown): unknown => {
  if (!isObject(part)) return undefined;
  if (part["type"] === "tool_use" || part["type"] === "tool_call") return part["value"] ?? part;
  return part["functionCall"] ?? part["function_call"];
};

const resultIn = (part: unknown): unknown => {
  if (!isObject(part)) return undefined;
  if (part["type"] === "tool_result") return part["content"] ?? "";
  return part["functionResponse"] ?? part["function_response"];
};

/** Some tools keep calls and their results inside a turn: as parts of its content, or as its `observation`. */
function withToolsApart(turn: JsonObject): JsonObject[] {
  const { role, content, observation, function_call: oldCall } = turn;
  const parts = isList(content) ? content : [];
  const calls = [oldCall, ...parts.map(callIn)].filter((call) => call != null);
  const results = parts.map(resultIn).filter((result) => result != null);
  const observed = role === "assistant" && isObject(observation) ? observation["results"] : undefined;
  if (calls.length + results.length === 0 && !isList(observed)) return [turn];

  const rest = parts.filter((part) => (callIn(part) ?? resultIn(part)) == null);
  // LangChain lists a call both ways.
  const listed = isList(turn["tool_calls"]) && turn["tool_calls"].length > 0 ? turn["tool_calls"] : calls;
  const own = {
    ...without(turn, ["observation", "function_call"]),
    content: isList(content) ? rest : content,
    ...(listed.length > 0 && { tool_calls: listed }),
  };
  const asTool = (result: unknown): JsonObject => ({ role: "tool", content: result ?? "" });
  return [
    ...results.map(asTool),
    ...(results.length === 0 || rest.length > 0 ? [own] : []),
    ...(isList(observed) ? observed : []).map((result) => asTool(isObject(result) ? result["content"] : result)),
  ];
}

/** An item of OpenAI's Responses API that has no role. */
function fromResponsesItem({ type, name, arguments: args, output, content, summary }: JsonObject): JsonObject | null {
  if (type === "function_call") return calling({ name, arguments: args });
  if (type === "function_call_output") return { role: "tool", content: output };
  if (type !== "reasoning") return null;
  const parts = [content, summary].find((one) => (isList(one) || typeof one === "string") && one.length > 0) ?? [];
  const texts = [parts].flat().map((part) => (isObject(part) ? part["text"] : part));
  return { role: "assistant", content: "", reasoning: texts.join("") };
}

/** In a log of events, as OpenHands writes it, a tool's output has the agent as its source too. */
function fromEvent({ source, action, args, content }: JsonObject): JsonObject[] {
  if (!isObject(args)) return [{ role: "tool", content }];
  if (action === "system") return [{ role: "system", content: args["content"] }];
  if (action === "message") return [{ role: speakerOf(String(source)), content: args["content"] }];
  if (source !== "agent") return [];
  return [calling({ name: action, arguments: without(args, ["thought"]) }, args["thought"])];
}

/** The messages that one item of a list stands for; null if it is no turn. */
function messagesOfTurn(turn: unknown): JsonObject[] | null {
  if (!isObject(turn)) return null;
  const { role, from, value, message, data, type, source, action, observation } = turn;
  if (!("role" in turn)) {
    // An API's choice, or a log's entry, holds the message.
    if (isObject(message) && "role" in message) return messagesOfTurn(message);
    if (isObject(data) && "content" in data) return messagesOfTurn({ type, ...data });
    if (from === "function_call") return [calling(value)];
    if (typeof from === "string" && "value" in turn) return [{ role: speakerOf(from), content: value }];
    const isEvent = typeof action === "string" ? isObject(turn["args"]) : typeof observation === "string";
    if (typeof source === "string" && isEvent) return action || "content" in turn ? fromEvent(turn) : null;
    const item = fromResponsesItem(turn);
    if (item) return [item];
  } else if (typeof role !== "string") return [turn];

  const isRole = (key: string): boolean => typeof turn[key] === "string" && USUAL_ROLE.test(speakerOf(turn[key]));
  const speakerKey = "role" in turn ? "role" : SPEAKER_KEYS.find(isRole);
  const contentKey = CONTENT_KEYS.find((key) => key in turn);
  if (!speakerKey || (!contentKey && speakerKey !== "role")) return null;
  const speaker = speakerOf(turn[speakerKey] as string);
  if (speakerKey === "role" && (contentKey ?? "content") === "content")
    return withToolsApart({ ...turn, role: speaker });
  // The rest of such a turn, as its time, would make equal prompts differ.
  const kept = speaker === "user" || speaker === "system" ? {} : without(turn, [speakerKey, contentKey]);
  return withToolsApart({ ...kept, role: speaker, content: turn[contentKey!] });
}

/** Undefined unless the value is a list of turns. */
export function messagesIn(value: unknown): JsonObject[] | undefined {
  if (!isList(value) || !messagesOfTurn(value[0])) return undefined;
  const found = value.map(messagesOfTurn);
  if (!found.every((turns) => turns !== null)) return undefined;
  const turns = found.flat();
  // An API's choices are several answers to one prompt.
  const isChoice = (item: unknown): boolean => isObject(item) && isObject(item["message"]) && !("role" in item);
  if (value.every(isChoice) && turns.every(({ role }) => role === "assistant")) return undefined;
  // Where no user speaks first, it is the environment that sets the task.
  const opening = turns.findIndex(({ role }) => role !== "system");
  return ENVIRONMENT.test(String(turns[opening]?.["role"]))
    ? turns.with(opening, { ...turns[opening], role: "user" })
    : turns;
}
