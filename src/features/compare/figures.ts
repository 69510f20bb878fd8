import { extent, max } from "d3-array";
import { known, meanOfKnown } from "../../method/statistics";
import { OUTLINE_IS_AN_ESTIMATE } from "../outline/wording";
import * as figures from "../overview/group-figures";
import { isWrong } from "../../runs/outcome/right-rule";
import type { GroupDigest } from "./digest";

export interface Figure extends Pick<figures.GroupFigure, "key" | "title" | "meaning" | "places"> {
  /** The most that two groups can differ by, where that is bounded. */
  span?: ((groups: readonly GroupDigest[]) => number) | undefined;
  /** Its differences mean something only under one backbone and head. */
  needsOneHead?: true;
  /** Only scored traces have it. */
  needsScore?: true | undefined;
  isFromOutline?: true;
  /** `other` is the group that it is compared with. */
  of: (group: GroupDigest, other: GroupDigest) => number | null;
}

export function bonusesOf({ traces }: GroupDigest, right: boolean): (number | null)[] {
  return traces.filter((trace) => (right ? trace.right : isWrong(trace))).map(({ bonus }) => bonus);
}

const SHARE = (): number => 1;

function compared({
  key,
  title,
  longTitle = title,
  meaning,
  places,
  isShare,
  needsScore,
  of,
}: figures.GroupFigure): Figure {
  return {
    ...{ key, title: longTitle, meaning, places, needsScore, span: isShare && SHARE },
    of: (group, other) => of(group, group.norms, other.size),
  };
}

function comparedMean(figure: figures.GroupFigure): Figure {
  const own = compared(figure);
  if (!figure.isFromOutline) return own;
  return {
    ...own,
    title: `${own.title} (estimated)`,
    meaning: `${own.meaning} ${OUTLINE_IS_AN_ESTIMATE}`,
    isFromOutline: true,
    ...(figure.needsScore && { needsOneHead: true }),
  };
}

const BONUS: Figure = { ...compared(figures.MEAN_BONUS), needsOneHead: true };

const bonusIf = (verdict: "right" | "wrong"): Figure => ({
  ...BONUS,
  key: `bonus_${verdict}`,
  title: `Bonus of ${verdict} traces`,
  meaning: `The mean bonus of a group's scored ${verdict} traces. The more novel a trace, the higher its bonus.`,
  of: (group) => meanOfKnown(bonusesOf(group, verdict === "right")),
});

/** 1, 2, 4, 8 and so on, and the group size itself. */
export function kValues(groupSize: number): number[] {
  const powers = Array.from({ length: Math.ceil(Math.log2(Math.max(1, groupSize))) }, (_, power) => 2 ** power);
  return groupSize > 0 ? [...powers, groupSize] : [];
}

function spanOfRewards(groups: readonly GroupDigest[]): number {
  const [low = 0, high = 0] = extent(groups.flatMap(({ rows }) => known(rows.rewards)));
  return high - low;
}

export function figuresFor(ks: readonly number[]): Figure[] {
  const { tokens, characters, noise_share: noise, entropy, ...otherMeans } = figures.meansIn("comparison");
  const [cutOff, distinct] = [compared(figures.CUT_OFF), compared(figures.DISTINCT_ANSWERS)];
  return [
    { ...compared(figures.MEAN_REWARD), span: spanOfRewards },
    ...ks.map(figures.passAt).map(compared),
    { ...cutOff, meaning: `${cutOff.meaning} Where a file does not log that, it is estimated from how they end.` },
    {
      key: "format_share",
      title: "Keeps the format",
      meaning: "The share of responses that have the tags and markers that the rewarded traces of both runs have.",
      places: 3,
      span: SHARE,
      of: ({ symptoms }) => meanOfKnown(known(symptoms["off-format"]).map((isOff) => 1 - isOff)),
    },
    BONUS,
    bonusIf("right"),
    bonusIf("wrong"),
    ...[tokens!, characters!, noise!].map(compared),
    {
      ...distinct,
      meaning: `${distinct.meaning} If the two groups differ in size, it is given for the smaller size.`,
      span: (groups) => max(groups, ({ size }) => size)! - 1,
      of: (group, other) => (other.size > 1 ? distinct.of(group, other) : null),
    },
    ...[figures.OVERLAP, entropy!, figures.EQUAL_REWARDS].map(compared),
    ...Object.values(otherMeans).map(comparedMean),
  ];
}
