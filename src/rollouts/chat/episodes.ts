import { greatest } from "d3-array";
import { fingerprint } from "../../common/digest";
import { textCell } from "../containers/cells";
import { isList, isObject, type JsonObject } from "../containers/json";
import { keyedLeavesOf, lastName, type KeyedLeaf } from "../fields/leaves";
import { exactly, isReference, isResponseName, SETTINGS, STEPS, words } from "../fields/names";
import { isNamedFor, plainLeaf } from "../fields/plain-fields";
import { messagesIn } from "./messages";
import { contentText, isReply, ownText, replyOf } from "./turns";

// An episode is known by its structure: a list of turns, anywhere in a record, in which the policy speaks.

export interface Episode {
  leaf: KeyedLeaf;
  turns: JsonObject[];
  /** What the policy wrote. */
  text: string;
}

/** Turns under such a key were not the policy's rollout. */
const NO_ROLLOUT = words("judge|grader|critic|verifier|evaluator|simulator|chosen|rejected");
const GIVEN_TO_THE_MODEL = exactly("(?:\\w+_)?(?:prompt|input|request|context|query)(?:_message)?");
const PROMPT = exactly("(?:prompt|question|problem|query|instruction|input|task|goal)(?:_message|_text|_statement)?");
const NEW_QUESTION = /^(?!system)(?:\w+_)?(?:question|query|input|prompt|message)$/;
/** Only the log of a finished episode has such keys. */
const OF_AN_AGENT = /(?:^|_)(?:traj|trajectory|exit_status|termination)(?:_|$)/;

const turnsIn = (value: unknown): JsonObject[] | undefined =>
  messagesIn(typeof value === "string" ? textCell(value) : value);

function episodeAt(leaf: KeyedLeaf): Episode[] {
  const isElse = (name: string): boolean => [NO_ROLLOUT, GIVEN_TO_THE_MODEL, SETTINGS].some((one) => one.test(name));
  const turns = turnsIn(leaf.value);
  if (!turns || leaf.names.some(isElse) || isReference(leaf.names)) return [];
  const reply = replyOf(turns);
  return reply ? [{ leaf, turns, text: ownText(reply) }] : [];
}

export const asTurn = (turn: JsonObject): string => JSON.stringify([turn["role"], turn["content"]]);

const opens = (part: readonly JsonObject[], whole: readonly JsonObject[]): boolean =>
  part.length < whole.length && part.every((turn, at) => asTurn(turn) === asTurn(whole[at]!));

/** A log of steps may hold the whole conversation so far at each of them, and then its last step has the episode. */
function episodeInSteps(leaf: KeyedLeaf): Episode[] {
  if (!isList(leaf.value) || !STEPS.test(lastName(leaf)) || !leaf.value.every(isObject)) return [];
  const steps = leaf.value.map((step) => episodeAmong(keyedLeavesOf(step)));
  const grows = steps.every((step, at) => step && (at === 0 || opens(steps[at - 1]!.turns, step.turns)));
  const last = steps.at(-1);
  return grows && last && !hasOtherResponse(keyedLeavesOf(leaf.value.at(-1)!), last) ? [{ ...last, leaf }] : [];
}

/** The record's one episode. Where it has several lists of turns, the longest must hold the others. */
export function episodeAmong(leaves: readonly KeyedLeaf[]): Episode | undefined {
  const lists = leaves.flatMap(episodeAt);
  const found = lists.length > 0 ? lists : leaves.flatMap(episodeInSteps);
  const longest = greatest(found, ({ text, turns }) => text.length + turns.length);
  return found.every(({ text }) => longest!.text.includes(text)) ? longest : undefined;
}

/** The paths of a record's lists of turns that tell another story than the list at `path` does. */
export function rivalEpisodes(leaves: readonly KeyedLeaf[], path: string): string[] {
  const lists = leaves.flatMap(episodeAt);
  const own = lists.find(({ leaf }) => leaf.path === path)?.text ?? "";
  return lists.filter(({ text }) => !text.includes(own) && !own.includes(text)).map(({ leaf }) => leaf.path);
}

/** Then the turns may be only what the model was given. */
function hasOtherResponse(leaves: readonly KeyedLeaf[], episode: Episode): boolean {
  return leaves.some((leaf) => {
    const name = lastName(leaf);
    const isNamed = isResponseName(name) || (name === "choices" && isList(leaf.value) && leaf.value.some(isObject));
    if (!isNamed || leaf.path === episode.leaf.path || leaf.names.some((one) => SETTINGS.test(one))) return false;
    const texts = [leaf.value].flat().map((value) => replyOf(value)?.text.trim() ?? "");
    return texts.some((text) => !episode.text.includes(text));
  });
}

/** The prompt that a record keeps beside its turns. */
export function promptBeside(leaves: readonly KeyedLeaf[]): string | JsonObject[] | undefined {
  const named = leaves.filter(({ names }) => PROMPT.test(names.at(-1)!) && !names.some((one) => SETTINGS.test(one)));
  const turns = named.map(({ value }) => turnsIn(value)).find(Boolean);
  const texts = named.flatMap(({ value }) => (typeof value === "string" && /\s|[^ -~]/.test(value) ? value : []));
  return turns ?? greatest(texts, ({ length }) => length);
}

/** Where the policy's own turns begin. The assistant's turns within the prompt are worked examples. */
export function startOf({ turns }: Episode, prompt: ReturnType<typeof promptBeside>): number {
  const isAsked = ({ role, content }: JsonObject): boolean =>
    role === "user" && typeof prompt === "string" && typeof content === "string" && content.includes(prompt);
  const given = isList(prompt) && opens(prompt, turns) ? prompt.length - 1 : turns.findIndex(isAsked);
  const firstAfter = (end: number): number =>
    turns.findIndex((turn, at) => at > end && isReply(turn) && !turn["is_demo"] && !turn["is_copied_context"]);
  return firstAfter(given) < 0 ? firstAfter(-1) : firstAfter(given);
}

/** Whether a record says that its turns are one run of an agent, so that none of them is a worked example. */
export function isAgentLog(leaves: readonly KeyedLeaf[]): boolean {
  return leaves.some(({ names, value }) => OF_AN_AGENT.test(names.join("_")) && !(isList(value) && value.length === 0));
}

/** A question that the turns never ask makes them the conversation before it. */
function hasNewQuestion(leaves: readonly KeyedLeaf[], turns: readonly JsonObject[]): boolean {
  const asked = turns.flatMap(({ role, content }) => (role === "user" && contentText(content ?? null)?.trim()) || []);
  const questions = leaves.flatMap(({ names, value }) =>
    NEW_QUESTION.test(names.join(".")) && typeof value === "string" && /\s/.test(value) ? value.trim() : [],
  );
  const isAsked = (question: string): boolean => asked.some((one) => one.includes(question) || question.includes(one));
  return asked.length > 0 && questions.length > 0 && !questions.some(isAsked);
}

/** Whether the turns are surely a rollout, and no prompt that has worked examples and still waits for its answer. */
function isSureEpisode(leaves: readonly KeyedLeaf[], episode: Episode): boolean {
  const { turns, text } = episode;
  // With no one else between them, several answers may as well be several samples.
  const areSamples = turns.length > 1 && turns.every((turn) => isReply(turn) && turn["content"]);
  if (text.trim() === "" || areSamples || hasOtherResponse(leaves, episode)) return false;
  const hasPrompt = !isReply(turns[0]) || turns.some(({ role }) => role === "user") || promptBeside(leaves);
  if (!hasPrompt) return false;
  if (turns.some(({ role }) => role === "tool") || isAgentLog(leaves) || plainLeaf("reward", leaves)) return true;
  return turns.at(-1)!["role"] !== "user" && !hasNewQuestion(leaves, turns);
}

export function holdsEpisode(record: JsonObject): boolean {
  const leaves = keyedLeavesOf(record);
  const episode = episodeAmong(leaves);
  return episode !== undefined && isSureEpisode(leaves, episode);
}

/** A log of the model's calls has the conversation so far for each, so many of its episodes continue another. */
export function areCalls(episodes: readonly Episode[]): boolean {
  const upTo = (turns: readonly JsonObject[], reply: number): string =>
    fingerprint(JSON.stringify(turns.slice(0, reply + 1).map(asTurn)));
  const whole = new Set(episodes.map(({ turns }) => upTo(turns, turns.findLastIndex(isReply))));
  const continued = episodes.filter(({ turns }) => {
    const before = turns.slice(0, turns.findLastIndex(isReply)).findLastIndex(isReply);
    return before >= 0 && whole.has(upTo(turns, before));
  });
  return continued.length > 0 && continued.length >= episodes.length / 3;
}

/** What holds for every episode under a record: its step, its prompt and its expected answer, but not its mean reward. */
function inheritedFrom(leaves: readonly KeyedLeaf[]): JsonObject {
  const isShared = (leaf: KeyedLeaf): boolean =>
    PROMPT.test(lastName(leaf)) ||
    isNamedFor(["group", "step", "answer"], lastName(leaf)) ||
    (leaf.names.length === 1 && ["answer", "tools"].includes(lastName(leaf)));
  const shared = leaves.filter((leaf) => isShared(leaf) && !leaf.names.some((name) => SETTINGS.test(name)));
  const plain = shared.filter((leaf) => !isList(leaf.value) || messagesIn(leaf.value) || lastName(leaf) === "tools");
  return Object.fromEntries(plain.toReversed().map(({ keys, value }) => [keys.at(-1)!, value]));
}

/** The items of one list as records. A list of plain values beside it, as long as it, has a value for each. */
function itemsOf(list: KeyedLeaf, leaves: readonly KeyedLeaf[]): JsonObject[] {
  const items = list.value as unknown[];
  const beside = leaves.filter(
    ({ keys, value }) =>
      keys.slice(0, -1).join() === list.keys.slice(0, -1).join() &&
      isList(value) &&
      value.length === items.length &&
      value.every((one) => typeof one !== "object" || one === null),
  );
  const inherited = inheritedFrom(leaves);
  return items.map((item, at) => ({
    ...inherited,
    ...Object.fromEntries(beside.map(({ keys, value }) => [keys.at(-1)!, (value as unknown[])[at]])),
    ...(isObject(item) ? item : { [list.keys.at(-1)!]: item }),
  }));
}

/** A record for each episode of a record that holds a list of them, at any depth; null unless it has one such list. */
export function episodeRows(record: JsonObject): JsonObject[] | null {
  const leaves = keyedLeavesOf(record);
  const found = leaves.flatMap((leaf) => {
    const { value, names } = leaf;
    if (!isList(value) || messagesIn(value) || !value.some((item) => isObject(item) || turnsIn(item))) return [];
    const isOfTurns = value.some((item) => turnsIn(item));
    const isElse = names.some((name) => SETTINGS.test(name) || NO_ROLLOUT.test(name)) || isReference(names);
    if (isElse) return [];
    const items = itemsOf(leaf, leaves);
    // Steps that hold lists of episodes are those of training. Steps that hold turns are one episode's.
    if (STEPS.test(lastName(leaf)) && !isOfTurns && items.some(holdsEpisode)) return [];
    const rows = items.flatMap((item) => (isOfTurns || holdsEpisode(item) ? [item] : (episodeRows(item) ?? [item])));
    const episodes = rows.flatMap((row) => episodeAmong(keyedLeavesOf(row)) ?? []);
    return rows.some(holdsEpisode) && !areCalls(episodes) ? [rows] : [];
  });
  return found.length === 1 ? found[0]! : null;
}
