import { least } from "d3-array";
import type { JsonObject } from "../containers/json";
import { PLAIN_NAMES } from "./expected-answer";
import { lastName, leavesOf, type Leaf } from "./leaves";
import { exactly, SETTINGS, words } from "./names";
import { scalar } from "./numbers";

// A reward, an id, a step and an expected answer cannot be told by their looks. So each is taken only from a key whose
// whole name says what it is, and not at all where two such keys are as likely.

/** An infinite one counts, so that it is reported and not passed over. */
const isNumber = (value: unknown): boolean =>
  typeof (scalar(value) ?? 0) === "number" || (typeof value === "string" && /^-?inf(?:inity)?$/i.test(value));
const isLabel = (value: unknown): boolean =>
  value === null || typeof value === "number" || (typeof value === "string" && value.length <= 200);

/** Deeper in a record, a score is a rollout's own only under such a key. */
const OUTCOME = words(
  "reward|score|result|eval|evaluation|metric|info|meta|metadata|extra|outcome|verifier|grade|grading|report|output",
);

interface Clue {
  fits: (value: unknown) => boolean;
  /** The likeliest first. */
  names: RegExp[];
}

const CLUES = {
  reward: {
    fits: isNumber,
    names: [
      exactly("(?:final|total|episode|trajectory|traj|training)_reward"),
      exactly("reward"),
      exactly("(?:final_|total_|overall_)?score|grade|(?:token|outcome)_reward|episode_return"),
      exactly("(?:is_)?(?:correct|passed|resolved|solved)|(?:\\w+_)?correctness|acc|accuracy"),
    ],
  },
  advantage: { fits: isNumber, names: [exactly("advantage")] },
  group: {
    fits: isLabel,
    names: [
      /^group(?:_id|_idx|_index)?$/,
      /^(?:prompt|question|problem|task|instance|example|doc|scenario)_(?:id|idx|index|hash)$|^qid$/,
    ],
  },
  step: { fits: isNumber, names: [/^(?:global|train|training|trainer)_(?:step|iteration)$/, /^step$/] },
  answer: { fits: isLabel, names: [exactly(PLAIN_NAMES.join("|"))] },
} satisfies Record<string, Clue>;

export type PlainField = keyof typeof CLUES;

/** `scores.total` says what `total_score` does. */
function fullName(leaf: Leaf): string {
  const isTotal = /^(?:total|overall|final|value)$/.test(lastName(leaf));
  const parent = leaf.names.at(-2) ?? "";
  return isTotal && exactly("reward|score").test(parent) ? `total_${parent}` : lastName(leaf);
}

/** The one leaf that surely is this field. `depthOf` counts the keys between a leaf and the rollout that it describes. */
export function plainLeaf<Found extends Leaf>(
  field: PlainField,
  leaves: readonly Found[],
  depthOf = (leaf: Found): number => leaf.names.length,
): Found | undefined {
  const isPlaced = (leaf: Found): boolean => {
    const between = leaf.names.slice(leaf.names.length - depthOf(leaf), -1);
    if (between.some((name) => SETTINGS.test(name))) return false;
    if (field === "reward" || field === "advantage") return between.every((name) => OUTCOME.test(name));
    if (lastName(leaf) !== "step") return between.length <= 2;
    // An environment counts its steps too.
    return between.length === 0 && !leaves.some(({ path }) => /^(?:done|terminated|observation)$/i.test(path));
  };
  for (const name of CLUES[field].names) {
    const named = leaves.filter((leaf) => name.test(fullName(leaf)) && CLUES[field].fits(leaf.value) && isPlaced(leaf));
    const nearest = least(named, depthOf);
    if (!nearest) continue;
    const isTied = named.some((other) => other !== nearest && depthOf(other) === depthOf(nearest));
    return isTied ? undefined : nearest;
  }
  return undefined;
}

/** Such a name is too loose to read a reward by, but is worth asking about. */
const SOME_REWARD = /^(?!(?:max|min|mean|avg|average|best|baseline)_)\w+_(?:reward|score)s?$/;

/** The path of a reward that a format did not take. Where a record lists its responses, it must be listed too. */
export function overlookedReward(record: JsonObject, isListed: boolean): string | undefined {
  const leaves = leavesOf([record]).filter(({ path }) => path.includes("[]") === isListed);
  const sure = plainLeaf("reward", leaves, ({ path }) => path.split("[].").at(-1)!.split(".").length);
  const isNamed = (leaf: Leaf): boolean =>
    SOME_REWARD.test(lastName(leaf)) || exactly("reward|score|grade").test(leaf.names.at(-2) ?? "");
  const named = leaves.filter((leaf) => isNamed(leaf) && isNumber(leaf.value));
  return (sure ?? (named.length === 1 ? named[0] : undefined))?.path;
}

/** Whether a key of this name may be one of these fields. */
export const isNamedFor = (fields: readonly PlainField[], name: string): boolean =>
  fields.some((field) => CLUES[field].names.some((pattern) => pattern.test(name)));
