import { UserError } from "../../common/errors";
import { remedy, type Message } from "../../common/remedies";
import { excerpt } from "../../common/text";
import { structureIn } from "../containers/cells";
import { readField, type Fields } from "../fields/fields";
import { isList, isObject, without, type JsonObject } from "../containers/json";
import { entry, spellingOf } from "../fields/paths";
import { hasTemplate, splitJoined } from "../chat/prompt-boundary";
import { openingOf, rebuildMessages } from "../chat/stripped-chat";
import { isReply, replyOfParts, splitTranscript } from "../chat/turns";

/** Tells the user, once, of something that was decided for them. */
export type Note = (message: Message) => void;

/** A row that is of its format, but that the tool wrote for something other than a response. */
export class NoResponse extends UserError {}

/** `question` is not one of our fields, but with no prompt it is plainly what was asked. */
export function questionForPrompt(fields: Fields, record: JsonObject): Fields {
  if ((fields.prompt ?? fields.messages ?? fields.question ?? fields.prompt_ids) !== undefined) return fields;
  const [question, system] = [entry(record, "question"), entry(record, "system")];
  if (typeof question !== "string") return fields;
  return { ...fields, question, system: fields.system ?? (typeof system === "string" ? system : undefined) };
}

/** The one token of DeepSeek's template that is stripped. Its tokenizer does not always add it. */
const DEEPSEEK_START = "<｜begin▁of▁sentence｜>";

/** A prompt that may have lost its special tokens is exact only if it still has some. */
export function strippedPrompt({ prompt, ...fields }: Fields): Fields {
  if (typeof prompt !== "string") return { ...fields, prompt };
  if (prompt.includes("<｜User｜>") && !prompt.startsWith(DEEPSEEK_START))
    return { ...fields, prompt: DEEPSEEK_START + prompt };
  if (hasTemplate(prompt)) return { ...fields, prompt };
  const [messages, opening] = [rebuildMessages(prompt), openingOf(prompt)];
  if (!messages) return { ...fields, question: prompt };
  return { ...fields, messages, ...(opening && { merci: { ...fields.merci, opening } }) };
}

export function refineVerl({ question: input, group: uid, ...fields }: Fields): Fields {
  // Newer trainers write {prompt}_{rollout}_{output}.
  const group = uid?.replace(/_\d+_\d+$/, "");
  const asked = strippedPrompt({ prompt: input, ...(fields.merci && { merci: fields.merci }) });
  return { ...fields, group, ...asked };
}

/** `tokens` holds the ids of the prompt and then those of the response. */
export function refineSlime(fields: Fields, { tokens, response_length: length }: JsonObject): Fields {
  if (!isList(tokens) || typeof length !== "number" || length <= 0 || length >= tokens.length) return fields;
  const ids = readField("response_ids", tokens)!;
  return { prompt_ids: ids.slice(0, -length), response_ids: ids.slice(-length), ...fields };
}

/** For a transcript under this key. */
export function fromChatIn(key: string): (record: JsonObject, note: Note, wholeEpisode: boolean) => JsonObject {
  return (record, note, wholeEpisode) => {
    const { earlier, reply } = splitTranscript(entry(record, key), wholeEpisode);
    if (earlier?.some(isReply)) {
      note([
        "the response is what follows the last user turn. To start it at the first assistant's turn, ",
        remedy("wholeEpisode"),
      ]);
    }
    const tools = entry(record, "tools");
    return {
      ...without(record, [spellingOf(record, key)]),
      ...{ messages: earlier, last_turn: reply },
      ...(typeof tools === "string" && { tools: structureIn(tools) }),
    };
  };
}

export function fromResponsesApi(record: JsonObject): JsonObject {
  const request = entry(record, "responses_create_params");
  const [input, instructions, tools] = ["input", "instructions", "tools"].map((key) => entry(request, key));
  const system = typeof instructions === "string" ? [{ role: "system", content: instructions }] : [];
  // Chat templates expect each tool as the Chat Completions API has it.
  const nested = (isList(tools) ? tools : [])
    .filter(isObject)
    .map((tool) => ({ type: "function", function: without(tool, ["type"]) }));
  return {
    ...record,
    messages: [...system, ...(isList(input) ? input : [{ role: "user", content: input }])],
    tools: nested.length > 0 ? nested : undefined,
    expected_answer: entry(record, "expected_answer") ?? entry(entry(record, "response"), "expected_answer"),
  };
}

/** Each value is a batch of one. `content` has the prompt, and then the policy's and the environment's turns by turns. */
export function fromNemoRl(record: JsonObject): JsonObject {
  const [content, ids, mask, advantages] = ["content", "token_ids", "token_loss_mask", "advantages"].map((key) => {
    const value = entry(record, key);
    return isList(value) ? (isList(value[0]) ? value[0] : value) : [];
  }) as [unknown[], unknown[], unknown[], unknown[]];
  const [length, reward] = ["input_lengths", "rewards"].map(
    (key) => [entry(record, key)].flat()[0] as number | undefined,
  );
  const [prompt, ...turns] = content.map(String);
  if (turns.length === 0) throw new UserError("its content has no turn after the prompt");
  const reply = replyOfParts(turns.map((text, at) => ({ role: at % 2 === 0 ? "assistant" : "tool", text })));
  const first = mask.findIndex(Boolean);
  return {
    ...{ idx: record["idx"], step: record["step"], prompt, response: reply.text, reward, advantage: advantages[first] },
    ...(reply.turns && { merci: { turns: reply.turns } }),
    ...(first > 0 &&
      ids.length > 0 && {
        prompt_ids: ids.slice(0, first),
        response_ids: ids.slice(first, length),
        response_mask: mask.slice(first, length).map(Number),
      }),
  };
}

export function fromJoined(record: JsonObject): JsonObject {
  const text = entry(record, "text");
  if (typeof text === "string" && splitJoined(text)) return record;
  throw new UserError("its text has no assistant's header to tell the prompt from the response");
}

function failure(what: string, error: unknown): NoResponse {
  const cause = entry(error, "message") ?? error;
  return new NoResponse(`${what} (${excerpt(typeof cause === "string" ? cause : JSON.stringify(cause), 120)})`);
}

export function fromBatch(record: JsonObject): JsonObject {
  const error = entry(record, "error") ?? entry(entry(entry(record, "response"), "body"), "error");
  if (error != null) throw failure("the request failed", error);
  return record;
}

/** A chat model's prompt is logged as a list that holds its messages in JSON. */
function lmEvalPrompt(args: unknown): unknown {
  const first = isList(args) ? isList(args[0]) && args[0][0] : entry(entry(args, "gen_args_0"), "arg_0");
  return isList(first) && typeof first[0] === "string" ? structureIn(first[0]) : first;
}

export function fromLmEval(record: JsonObject, note: Note): JsonObject {
  const [requests, listed] = [entry(record, "resps"), entry(record, "metrics")];
  const resps = isList(requests) ? requests.flat() : [];
  if (resps.some(isList)) throw new NoResponse("its task weighs given choices, so it holds no generated text");
  // Older releases do not list their metrics.
  const numbers = Object.keys(record).filter((key) => key !== "doc_id" && typeof record[key] === "number");
  const names = isList(listed) ? listed.map(String) : numbers;
  const shaped = { ...record, resps, prompt: lmEvalPrompt(entry(record, "arguments")), metrics: undefined };
  if (resps.length > 1) {
    note("a metric grades a question's repeats together, so they have no rewards of their own");
    return shaped;
  }
  return { ...without(shaped, names), metrics: Object.fromEntries(names.map((name) => [name, entry(record, name)])) };
}

const GRADES = new Map<unknown, number>(Object.entries({ C: 1, P: 0.5, I: 0, N: 0, yes: 1, no: 0 }));
const ATTACHMENT = "attachment://";

function withAttachments(value: unknown, attachments: unknown): unknown {
  if (typeof value === "string" && value.startsWith(ATTACHMENT)) {
    const attached = entry(attachments, value.slice(ATTACHMENT.length));
    if (attached === undefined) throw new UserError(`its ${excerpt(value, 60)} is missing`);
    return attached;
  }
  if (isList(value)) return value.map((item) => withAttachments(item, attachments));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withAttachments(item, attachments)]));
}

function inspectScores(scores: unknown): JsonObject {
  const values = Object.entries(isObject(scores) ? scores : {}).flatMap(([name, score]): [string, unknown][] => {
    const value = entry(score, "value");
    return isObject(value) ? Object.entries(value).map(([part, one]) => [`${name}.${part}`, one]) : [[name, value]];
  });
  return Object.fromEntries(values.map(([name, value]) => [name, GRADES.get(value) ?? value]));
}

export function fromInspect(record: JsonObject, note: Note): JsonObject {
  const { id, epoch, metadata, error, attachments } = record;
  const [turns, output, target] = ["messages", "output", "target"].map((key) =>
    withAttachments(record[key], attachments),
  );
  const choices = entry(output, "choices");
  if (error != null && !(isList(choices) && choices.length > 0)) throw failure("the sample failed", error);
  if (isList(choices) && choices.length > 1)
    note("only a sample's first choice is read, which is the one that was scored");
  // Each turn has an id of its own, which would make the epochs' prompts differ.
  const all = (isList(turns) ? turns : []).map((turn) =>
    isObject(turn) ? without(turn, ["id", "source", "model"]) : turn,
  );
  const reply = all.findLastIndex((turn) => entry(turn, "role") === "assistant");
  const messages = reply < 0 ? all : all.slice(0, reply);
  return {
    ...{ id, epoch, metadata, output, messages: messages.length > 0 ? messages : undefined },
    ...{ target: isList(target) && target.length === 1 ? target[0] : target || undefined },
    scores: inspectScores(record["scores"]),
  };
}
