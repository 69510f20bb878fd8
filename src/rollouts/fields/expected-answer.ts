import { isList, type JsonObject } from "../containers/json";
import { entry, keyForm } from "./paths";

/** In the order in which they are tried. */
export const PLAIN_NAMES = [
  ...["ground_truth", "groundtruth", "ground_truth_answer", "gold", "gold_answer", "golden_answer", "gt", "gts"],
  ...["gt_answer", "expected", "expected_answer", "correct_answer", "true_answer", "reference_answer", "target_answer"],
];
/** These may also hold a worked solution or a model text, which our grader can use only if it marks its answer. */
const LOOSE_NAMES = ["solution", "reference", "target"];
const BARE_OR_MARKED = /^(?:[^\n]{0,12}|(?!.*[a-z]{2} [a-z]{2})[^\n]{13,80})$|\\boxed|\n#### ?\S+\s*$/i;

const NAMES = new Map([...PLAIN_NAMES, ...LOOSE_NAMES].map((name, rank) => [keyForm(name), rank]));

export const isExpectedAnswerName = (key: string): boolean => NAMES.has(keyForm(key));

function textOf(value: unknown): string | undefined {
  const one = isList(value) && value.length === 1 ? value[0] : value;
  return (typeof one === "string" && one.trim() !== "") || Number.isFinite(one) ? String(one) : undefined;
}

/** The expected answer among the keys that a record's format has no use for. */
export function expectedAnswerIn(leftovers: JsonObject): string | undefined {
  let [best, bestRank] = [textOf(entry(leftovers["reward_model"], "ground_truth")), Infinity];
  for (const key in leftovers) {
    const rank = NAMES.get(keyForm(key)) ?? Infinity;
    const text = rank < bestRank ? textOf(leftovers[key]) : undefined;
    if (text !== undefined && (rank < PLAIN_NAMES.length || BARE_OR_MARKED.test(text))) [best, bestRank] = [text, rank];
  }
  return best;
}
