import { passOfGroup } from "../merci/correctness";
import { distinct, mean } from "../merci/statistics";
import { answersOf, distinctAmong, verdictOn } from "./answers";
import { DOMINANT } from "./collapse";
import { signalsBy, valuesIn } from "./events/measures";
import type { Norms } from "./events/norms";
import { meanBonusOf, type GroupSummary, type SummarisedGroup } from "./group-summary";

export interface Curve {
  /** Its name in `overview --json`. */
  key: string;
  title: string;
  meaning: string;
  places: number;
  of: (one: SummarisedGroup) => number | null;
  /** By default every group weighs the same. */
  weight?: (one: SummarisedGroup) => number;
  /** It is a fault that a healthy run seldom has, and is drawn only where it occurs. */
  isMostlyZero?: boolean;
}

function heldBy({ commonest: top, size, labelled, graded }: GroupSummary, verdict: "right" | "wrong"): number | null {
  // With neither answers nor an expected one, the task may be of a kind that has no final answer.
  if (size < 2 || labelled === 0 || (!top && graded === 0)) return null;
  return Number(top !== null && top[1] >= DOMINANT * size && verdictOn(top) === verdict);
}

const BY_TRACE = { weight: ({ summary }: SummarisedGroup): number => summary.size };

/** `k` is the usual size of a group. A run with no unrewarded right answer gets no curve of them. */
export function curvesFor(k: number, hasUnrewarded: boolean, norms: Norms): Curve[] {
  const curve = (
    key: string,
    title: string,
    places: number,
    meaning: string,
    of: (summary: GroupSummary) => number | null,
  ): Curve => ({
    ...{ key, title, places, meaning },
    of: ({ summary }) => of(summary),
  });
  return [
    {
      ...{ key: "mean_reward", title: "Reward", places: 3, meaning: "The mean reward of the traces." },
      of: ({ group: { rewards } }) => (rewards.count > 0 ? rewards.total / rewards.count : null),
      weight: ({ group }) => group.rewards.count,
    },
    ...distinct([k, 1]).map((draws) =>
      curve(
        `pass@${draws}`,
        `pass@${draws}`,
        3,
        `The chance that ${draws > 1 ? `at least one of ${draws} answers` : "an answer"} is right.`,
        ({ right, labelled }) => passOfGroup(right, labelled, draws),
      ),
    ),
    curve("distinct_answers", "Distinct answers", 2, "The number of different final answers in a group.", (summary) =>
      summary.size < 2 || summary.distinct === 0
        ? null
        : summary.size > k
          ? distinctAmong(answersOf(summary), k)
          : summary.distinct,
    ),
    curve(
      "ngram_overlap",
      "Word overlap",
      3,
      "The share of four-word sequences that two responses of a group have in common. Higher means less diverse.",
      ({ overlap }) => overlap,
    ),
    curve(
      "no_variance_share",
      "Equal rewards",
      3,
      "The share of groups whose rewards are all equal, which teach GRPO nothing.",
      ({ equalRewards }) => (equalRewards === null ? null : Number(equalRewards)),
    ),
    curve(
      "converged_share",
      "Agreed and right",
      3,
      "The share of groups in which at least three quarters of the traces give the same right answer.",
      (summary) => heldBy(summary, "right"),
    ),
    curve(
      "stuck_share",
      "Agreed and wrong",
      3,
      "The share of groups in which at least three quarters of the traces give the same wrong answer.",
      (summary) => heldBy(summary, "wrong"),
    ),
    {
      ...curve(
        "unrewarded_share",
        "Right, unrewarded",
        3,
        "The share of traces that give the expected answer, by our grader, and earn nothing for it.",
        ({ unrewarded, graded, labelled }) =>
          hasUnrewarded && graded > 0 && labelled > 0 ? unrewarded / graded : null,
      ),
      ...BY_TRACE,
    },
    {
      ...curve(
        "characters",
        "Characters",
        0,
        "The mean length of a response, in characters.",
        ({ characters }) => characters,
      ),
      ...BY_TRACE,
    },
    {
      ...curve("tokens", "Tokens", 0, "The mean length of a response, in tokens.", ({ tokens }) => tokens),
      ...BY_TRACE,
    },
    {
      ...curve(
        "truncated_share",
        "Cut off",
        3,
        "The share of responses that were cut off at the token limit.",
        ({ cutOff, rows }) => (norms.tokenLimit === null ? cutOff : mean(valuesIn(rows, signalsBy(norms).cutOff))),
      ),
      ...BY_TRACE,
    },
    curve("entropy", "Entropy", 3, "The policy's mean entropy for a token.", ({ entropy }) => entropy),
    {
      ...curve(
        "mean_bonus",
        "Bonus",
        3,
        "The mean bonus of the scored traces. The more novel a trace, the higher its bonus.",
        meanBonusOf,
      ),
      weight: ({ summary }) => summary.pay!.scored,
    },
  ];
}

export function valueOver(groups: readonly SummarisedGroup[], { of, weight }: Curve): number | null {
  let [total, weights] = [0, 0];
  for (const group of groups) {
    const value = of(group);
    if (value === null) continue;
    const own = weight ? weight(group) : 1;
    total += own * value;
    weights += own;
  }
  return weights > 0 ? total / weights : null;
}
