import { UserError } from "../../common/errors";
import { excerpt } from "../../common/text";
import { episodeAmong, holdsEpisode, isAgentLog, promptBeside, startOf } from "../chat/episodes";
import { hasTemplate } from "../chat/prompt-boundary";
import { isReply } from "../chat/turns";
import { structureIn } from "../containers/cells";
import { isObject, without, type JsonObject } from "../containers/json";
import { keyedLeavesOf, type KeyedLeaf } from "../fields/leaves";
import { entry, spellingOf } from "../fields/paths";
import { plainLeaf, type PlainField } from "../fields/plain-fields";

// The format `episode` has no paths of its own: each record is searched for its turns, and for what describes them.

const FOUND_BY_NAME: Record<PlainField, string> = {
  reward: "the reward",
  advantage: "the advantage",
  group: "the group",
  step: "the step",
  answer: "the expected answer",
};

function plainFieldsOf(leaves: readonly KeyedLeaf[], usesIds: boolean): [PlainField, KeyedLeaf][] {
  return (Object.keys(FOUND_BY_NAME) as PlainField[]).flatMap((field): [PlainField, KeyedLeaf][] => {
    const leaf = field === "group" && !usesIds ? undefined : plainLeaf(field, leaves);
    return leaf ? [[field, leaf]] : [];
  });
}

function withoutPath(record: JsonObject, [key, ...rest]: readonly string[]): JsonObject {
  const inner = record[key!];
  return rest.length > 0 && isObject(inner) ? { ...record, [key!]: withoutPath(inner, rest) } : without(record, [key]);
}

const GIVEN_KEYS = ["role", "content", "name", "tool_calls"];

/** A turn's id or time would make equal prompts differ, and so split their group. */
const asGiven = (turn: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(turn).filter(([key, value]) => GIVEN_KEYS.includes(key) && value != null));

/** The record with our own names for its fields, and with the policy's first turn and all after it as `last_turn`. */
function fromEpisode(record: JsonObject, usesIds: boolean): JsonObject {
  const leaves = keyedLeavesOf(record);
  const episode = episodeAmong(leaves);
  const beside = promptBeside(leaves);
  const start = episode ? startOf(episode, beside) : -1;
  if (!episode || start < 0) throw new UserError("it has no one list of messages with an assistant's turn");
  const earlier = episode.turns.slice(0, start);
  const asked = typeof beside === "string" ? [{ role: "user", content: beside }] : (beside ?? []);
  const messages = earlier.some(({ role }) => role === "user") ? earlier : [...earlier, ...asked];
  const [prompt, tools] = [entry(record, "prompt"), entry(record, "tools")];
  const found = Object.fromEntries(plainFieldsOf(leaves, usesIds).map(([field, { value }]) => [field, value]));
  const step = entry(record, "step");
  return {
    ...without(withoutPath(record, episode.leaf.keys), [spellingOf(record, "prompt"), spellingOf(record, "step")]),
    ...(step != null && step !== found["step"] && { episode_step: step }),
    ...found,
    ...(typeof prompt === "string" && hasTemplate(prompt) && { prompt }),
    ...(typeof tools === "string" && { tools: structureIn(tools) }),
    messages: messages.length > 0 ? messages.map(asGiven) : undefined,
    last_turn: episode.turns.slice(start),
  };
}

/** Unless it `usesIds`, episodes are grouped by their prompts, whatever their tasks' ids say. */
export const episodeShaper = (usesIds: boolean) => (record: JsonObject) => fromEpisode(record, usesIds);

/** What `fromEpisode` decides, in words. The `given` fields are the user's own choice. */
export function describeEpisode(record: JsonObject, usesIds: boolean, given: object = {}): string {
  const leaves = keyedLeavesOf(record);
  const quoted = ({ path }: KeyedLeaf): string => `"${excerpt(path, 60)}"`;
  const found = plainFieldsOf(leaves, usesIds);
  const taken = found
    .filter(([field, { path }]) => !(field in given) && path !== field)
    .map(([field, leaf]) => `${quoted(leaf)} as ${FOUND_BY_NAME[field]}`);
  const hasReward = "reward" in given || entry(record, "reward") !== undefined || found[0]?.[0] === "reward";
  if (!hasReward) taken.push("no reward");
  const turns = `${quoted(episodeAmong(leaves)!.leaf)} is read as one episode`;
  return taken.length > 0 ? `${turns}, with ${new Intl.ListFormat("en").format(taken)}` : turns;
}

/**
 * A transcript's earlier turns may be worked examples, so its response follows the last user turn. That is wrong for an
 * agent's log. And where both readings give the same response, the episode's is better if it alone finds the reward.
 */
export function isPlainTranscript(record: JsonObject): boolean {
  if (!holdsEpisode(record)) return true;
  const leaves = keyedLeavesOf(record);
  const { turns } = episodeAmong(leaves)!;
  const [firstReply, roles] = [turns.findIndex(isReply), turns.map(({ role }) => role)];
  const isToolOutput = ({ role, content }: JsonObject): boolean =>
    role === "user" && typeof content === "string" && content.trimStart().startsWith("<tool_response>");
  if (isAgentLog(leaves) || turns.some(isToolOutput)) return false;
  const reward = plainLeaf("reward", leaves);
  // No worked example comes before the first question.
  if (reward && firstReply < roles.indexOf("user")) return false;
  const isMissed = reward !== undefined && spellingOf(record, "reward") === undefined;
  return !isMissed || firstReply < roles.lastIndexOf("user");
}
