/** The figures of one group, each defined once for the overview's curves, its Parquet tables and the comparison. */
import { count, mean } from "d3-array";
import { passOfGroup } from "../../method/correctness";
import { rememberLast } from "../../method/remember";
import { traceFiguresIn, type Figure } from "../../runs/trace-figures";
import { answersOf, distinctAmong, verdictOn } from "./answers";
import { DOMINANT } from "./collapse";
import { signalsBy, summedUp, valuesIn, type OfTrace } from "./events/measures";
import type { Norms } from "./events/norms";
import { meanBonusOf, type GroupSummary } from "./group-summary";

export interface GroupFigure extends Figure {
  /** `norms` are its run's. A figure that grows with the group is given for `k` of its traces. */
  of: (summary: GroupSummary, norms: Norms, k: number) => number | null;
  /** In a curve. By default every group weighs the same. */
  weight?: (summary: GroupSummary) => number;
  /** It is a fault that a healthy run seldom has, and its curve is drawn only where it occurs. */
  isMostlyZero?: true;
}

const SHARE = { places: 3, isShare: true } as const;
const BY_TRACE = { weight: ({ size }: GroupSummary): number => size };

export const MEAN_REWARD: GroupFigure = {
  key: "mean_reward",
  title: "Reward",
  longTitle: "Mean reward",
  meaning: "The mean reward of the traces.",
  places: 3,
  of: ({ rows }) => mean(rows.rewards) ?? null,
  weight: ({ rows }) => count(rows.rewards),
};

export const REWARD_PART = "reward_parts.";

export const rewardPart = (name: string): GroupFigure => ({
  ...{ ...BY_TRACE, key: REWARD_PART + name, title: name, places: 3, meaning: "The mean of this part of the reward." },
  of: ({ rows }) => rows.parts[name] ?? null,
});

export const passKey = (k: number): string => `pass@${k}`;

export const passAt = (k: number): GroupFigure => ({
  ...SHARE,
  key: passKey(k),
  title: passKey(k),
  meaning: `The chance that ${k > 1 ? `at least one of ${k} answers` : "an answer"} to a prompt is right.`,
  of: ({ right, labelled }) => passOfGroup(right, labelled, k),
});

export const DISTINCT_ANSWERS: GroupFigure = {
  key: "distinct_answers",
  title: "Distinct answers",
  longTitle: "Distinct answers in a group",
  meaning: "The number of different final answers in a group.",
  places: 2,
  of(summary, _, k) {
    if (summary.size < 2 || summary.distinct === 0) return null;
    return summary.size > k ? distinctAmong(answersOf(summary), k) : summary.distinct;
  },
};

export const OVERLAP: GroupFigure = {
  ...SHARE,
  key: "ngram_overlap",
  title: "Word overlap",
  longTitle: "4-gram overlap in a group",
  meaning: "The share of four-word sequences that two responses of a group have in common. Higher means less diverse.",
  of: ({ overlap }) => overlap,
};

export const EQUAL_REWARDS: GroupFigure = {
  ...SHARE,
  key: "no_variance_share",
  title: "Equal rewards",
  longTitle: "Groups with equal rewards",
  meaning: "The share of groups whose rewards are all equal. Their advantages are 0, so they teach GRPO nothing.",
  of: ({ equalRewards }) => (equalRewards === null ? null : Number(equalRewards)),
};

export const agreedAnd = (verdict: "right" | "wrong"): GroupFigure => ({
  ...SHARE,
  key: verdict === "right" ? "converged_share" : "stuck_share",
  title: `Agreed and ${verdict}`,
  meaning: `The share of groups in which at least three quarters of the traces give the same ${verdict} answer.`,
  of({ commonest: top, size, labelled, graded }) {
    // With neither answers nor an expected one, the task may be of a kind that has no final answer.
    if (size < 2 || labelled === 0 || (!top && graded === 0)) return null;
    return Number(top !== null && top[1] >= DOMINANT * size && verdictOn(top) === verdict);
  },
});

export const UNREWARDED: GroupFigure = {
  ...SHARE,
  ...BY_TRACE,
  key: "unrewarded_share",
  title: "Right, unrewarded",
  meaning: "The share of traces that give the expected answer, by our grader, and earn nothing for it.",
  of: ({ unrewarded, graded, labelled }) => (graded > 0 && labelled > 0 ? unrewarded / graded : null),
};

const signalsUnder = rememberLast((norms: Norms) => {
  const signals = signalsBy(norms);
  const wronglyPaid: OfTrace = (rows, member) =>
    signals.disagrees(rows, member) === null ? null : Number(signals.wrongPaid(rows, member) === 1);
  return { ...signals, wronglyPaid };
});

type SignalName = keyof ReturnType<typeof signalsUnder>;

const shareWith = (signal: SignalName, { rows }: GroupSummary, norms: Norms): number | null =>
  summedUp(valuesIn(rows, signalsUnder(norms)[signal]), {});

const fault = (key: string, title: string, signal: SignalName, meaning: string): GroupFigure => ({
  ...{ ...SHARE, ...BY_TRACE, key, title, meaning: `The share of responses that ${meaning}.`, isMostlyZero: true },
  of: (summary, norms) => shareWith(signal, summary, norms),
});

export const FAULTS = [
  fault("looping_share", "Looping", "looping", "repeat the same words over and over"),
  fault("garbled_share", "Garbled", "garbled", "are a jumble of unrelated words or scripts"),
  fault("other_script_share", "Other script", "otherScript", "are largely in a script that their prompt lacks"),
  fault("empty_share", "Empty", "empty", "have no text"),
  fault("off_format_share", "Off format", "offFormat", "lack a tag or marker that the run's rewarded responses have"),
  fault("wrongly_rewarded_share", "Wrong, rewarded", "wronglyPaid", "are wrong, and earn about what a right one does"),
];

export const CUT_OFF: GroupFigure = {
  ...SHARE,
  ...BY_TRACE,
  key: "truncated_share",
  title: "Cut off",
  meaning: "The share of responses that were cut off at the token limit.",
  of: (summary, norms) => (norms.tokenLimit === null ? summary.cutOff : shareWith("cutOff", summary, norms)),
};

export const MEAN_BONUS: GroupFigure = {
  key: "mean_bonus",
  title: "Bonus",
  meaning: "The mean bonus of the scored traces. The more novel a trace, the higher its bonus.",
  places: 3,
  needsScore: true,
  of: meanBonusOf,
  weight: ({ pay }) => pay!.scored,
};

/** The means of a view's trace figures, by their keys. */
export function meansIn(view: "curves" | "comparison"): Record<string, GroupFigure> {
  const figures = traceFiguresIn(view).map((figure): GroupFigure => ({
    ...figure,
    ...(!figure.needsScore && BY_TRACE),
    meaning: `The mean ${figure.meaning}`,
    // A comparison shows differences, which are smaller than the values.
    places: view === "comparison" && figure.places < 3 ? figure.places + 1 : figure.places,
    of: ({ means }) => means[figure.key] ?? null,
  }));
  return Object.fromEntries(figures.map((figure) => [figure.key, figure]));
}
