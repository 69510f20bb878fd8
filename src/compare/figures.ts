import { extent } from "d3-array";
import { passAtK } from "../merci/correctness";
import { known, largestOf, meanOfKnown, sum } from "../merci/statistics";
import { answersOf, countsOf, distinctAmong } from "../overview/answers";
import { isWrong } from "../runs/outcome/right-rule";
import type { GroupDigest } from "./digest";

export interface Figure {
  /** Its name in `compare --json`. */
  key: string;
  title: string;
  /** For a hover. */
  meaning: string;
  places: number;
  /** The most that two groups can differ by, where that is bounded. */
  span?: (groups: readonly GroupDigest[]) => number;
  /** Its differences mean something only under one backbone and head. */
  needsOneHead?: true;
  /** Only scored traces have it. */
  needsScore?: true;
  /** `other` is the group that it is compared with. */
  of: (group: GroupDigest, other: GroupDigest) => number | null;
}

export function bonusesOf({ traces }: GroupDigest, right?: boolean): (number | null)[] {
  return traces
    .filter((trace) => right === undefined || (right ? trace.right : isWrong(trace)))
    .map(({ bonus }) => bonus);
}

function bonus(key: string, title: string, right?: boolean): Figure {
  const traces = right === undefined ? "traces" : `${right ? "right" : "wrong"} traces`;
  return {
    key,
    title,
    meaning: `The mean bonus of a group's scored ${traces}. The more novel a trace, the higher its bonus.`,
    places: 3,
    needsOneHead: true,
    needsScore: true,
    of: (group) => meanOfKnown(bonusesOf(group, right)),
  };
}

/** 1, 2, 4, 8 and so on, and the group size itself. */
export function kValues(groupSize: number): number[] {
  const powers = Array.from({ length: Math.ceil(Math.log2(Math.max(1, groupSize))) }, (_, power) => 2 ** power);
  return groupSize > 0 ? [...powers, groupSize] : [];
}

export const passKey = (k: number): string => `pass@${k}`;

const SHARE = (): number => 1;

function spanOfRewards(groups: readonly GroupDigest[]): number {
  const [low = 0, high = 0] = extent(groups.flatMap(({ rewardRange }) => rewardRange));
  return high - low;
}

export function figuresFor(ks: readonly number[]): Figure[] {
  return [
    {
      key: "mean_reward",
      title: "Mean reward",
      meaning: "The mean reward of a group's traces.",
      places: 3,
      span: spanOfRewards,
      of: ({ reward }) => reward,
    },
    ...ks.map((k): Figure => ({
      key: passKey(k),
      title: passKey(k),
      meaning: `The chance that ${k > 1 ? `at least one of ${k} answers` : "an answer"} to a prompt is right.`,
      span: SHARE,
      places: 3,
      of: ({ traces }) => passAtK([traces.map(({ right }) => right)], k),
    })),
    {
      key: "truncated_share",
      title: "Cut off",
      meaning:
        "The share of responses that reached the token limit. Where a file does not log that, it is estimated from how they end.",
      places: 3,
      span: SHARE,
      of: ({ symptoms }) => meanOfKnown(symptoms["cut-off"]),
    },
    {
      key: "format_share",
      title: "Keeps the format",
      meaning: "The share of responses that have the tags and markers that the rewarded traces of both runs have.",
      places: 3,
      span: SHARE,
      of: ({ symptoms }) => meanOfKnown(known(symptoms["off-format"]).map((isOff) => 1 - isOff)),
    },
    bonus("mean_bonus", "Bonus"),
    bonus("bonus_right", "Bonus of right traces", true),
    bonus("bonus_wrong", "Bonus of wrong traces", false),
    {
      key: "tokens",
      title: "Length in tokens",
      meaning: "The mean length of a response, in tokens.",
      places: 1,
      of: ({ tokens }) => tokens,
    },
    {
      key: "characters",
      title: "Length in characters",
      meaning: "The mean length of a response, in characters.",
      places: 1,
      of: ({ characters }) => characters,
    },
    {
      key: "noise_share",
      title: "Noise share of the text",
      meaning: "The share of a response that is code, tool output, loops or rare characters.",
      places: 3,
      span: SHARE,
      of: ({ noiseShare }) => noiseShare,
    },
    {
      key: "distinct_answers",
      title: "Distinct answers in a group",
      meaning:
        "The number of different final answers in a group. If the two groups differ in size, it is given for the smaller size.",
      places: 2,
      span: (groups) => largestOf(groups.map(({ traces }) => traces.length)) - 1,
      of: (group, other) => {
        const answers = answersOf(group);
        const drawn = Math.min(sum(countsOf(answers)), other.traces.length);
        return drawn > 1 && group.distinct > 0 ? distinctAmong(answers, drawn) : null;
      },
    },
    {
      key: "ngram_overlap",
      title: "4-gram overlap in a group",
      meaning:
        "The share of four-word sequences that two responses of a group have in common. Higher means less diverse.",
      places: 3,
      span: SHARE,
      of: ({ overlap }) => overlap,
    },
    {
      key: "entropy",
      title: "Entropy per token",
      meaning: "The policy's mean entropy for a token. Lower means that it is surer of what to write.",
      places: 3,
      needsScore: true,
      of: ({ entropy }) => entropy,
    },
    {
      key: "no_variance_share",
      title: "Groups with equal rewards",
      meaning: "The share of groups whose rewards are all equal. Their advantages are 0, so they teach GRPO nothing.",
      span: SHARE,
      places: 3,
      of: ({ equalRewards }) => (equalRewards === null ? null : Number(equalRewards)),
    },
  ];
}
