/** What a run's own traces show of its format, its rewards and its token limit. Each trace is then judged by these. */
import { extent, median, quantile } from "d3-array";
import { countMissing, FEWEST_TO_LEARN_FROM, formatOf, isEnding, rewardedFrom, tagIn, type Markers } from "./format";
import { collect, FLAGS, type TraceRows } from "./trace-rows";

export interface Norms {
  /** The markers that the rewarded traces have; in a run with too few of those, the markers that it began with. */
  format: string[];
  isFormatOfRewarded: boolean;
  /** The lowest reward and the highest, without outliers. Null where there is no reward. */
  rewards: [low: number, high: number] | null;
  /** Who tells right from wrong apart from the reward: our grader, or else the file. */
  judge: "grader" | "file" | null;
  /** What a wrong answer and a right one earn, while the reward works. */
  pay: [wrong: number, right: number] | null;
  /** Where the trainer logged token counts and they pile up at their largest. */
  tokenLimit: number | null;
  /** The responses close their reasoning with a tag. */
  hasReasoning: boolean;
}

/** Of a larger run, an even sample of the groups is enough. */
const MOST_GROUPS = 4000;
/** A run that fails early still shows in these first traces how it was meant to work. */
const FIRST_TRACES = 16;
/** Our grader finds nothing right where the expected answer is, say, a list of tests. */
const LEAST_RIGHT = { traces: 4, ofTheFile: 0.5 };
/** As a share of how often any trace is rewarded. */
const HABIT_PAY = 0.4;
const LIMIT = { lowest: 64, fewestTraces: 3, nearby: 4 };

export function isRightBy(judge: Norms["judge"], flags: number): boolean | null {
  if (judge === "grader") return flags & FLAGS.graded ? (flags & FLAGS.gradedRight) > 0 : null;
  return judge && flags & FLAGS.stated ? (flags & FLAGS.statedRight) > 0 : null;
}

function judgeOf(groups: readonly TraceRows[]): Norms["judge"] {
  const flags = collect(groups, (rows, member) => rows.flags[member]!);
  const count = (flag: number): number => flags.filter((own) => own & flag).length;
  const needed = Math.max(LEAST_RIGHT.traces, LEAST_RIGHT.ofTheFile * count(FLAGS.statedRight));
  return count(FLAGS.gradedRight) >= needed ? "grader" : count(FLAGS.stated) > 0 ? "file" : null;
}

function payOf(groups: readonly TraceRows[], judge: Norms["judge"]): Norms["pay"] {
  const [wrong, right] = [false, true].map((wanted) =>
    collect(groups, (rows, member) =>
      isRightBy(judge, rows.flags[member]!) === wanted ? rows.rewards[member]! : null,
    ),
  ) as [number[], number[]];
  if (wrong.length === 0 || right.length === 0) return null;
  return [
    Math.min(quantile(wrong, 0.25)!, median(wrong.slice(0, FIRST_TRACES))!),
    Math.max(quantile(right, 0.75)!, quantile(right.slice(0, FIRST_TRACES), 0.75)!),
  ];
}

function tokenLimitOf(groups: readonly TraceRows[]): number | null {
  if (groups.some(({ tokens }) => !tokens)) return null;
  const counts = collect(groups, ({ tokens }, member) => tokens![member]!);
  const limit = extent(counts)[1] ?? 0;
  const near = counts.filter((count) => count >= limit - LIMIT.nearby);
  const atLimit = near.filter((count) => count === limit).length;
  return limit >= LIMIT.lowest && atLimit >= LIMIT.fewestTraces && 2 * atLimit > near.length ? limit : null;
}

function formatOfRewarded(rewarded: readonly Markers[], all: readonly Markers[]): string[] {
  const usual = formatOf(rewarded);
  const arePaid = (test: (missing: string[]) => boolean): boolean => {
    const [paid, written] = [countMissing(rewarded, usual, test), countMissing(all, usual, test)];
    return paid >= FEWEST_TO_LEARN_FROM && paid / written >= (HABIT_PAY * rewarded.length) / all.length;
  };
  // A marker is a mere habit if the traces without it are rewarded too. Those that lack more may have failed for that.
  const isHabit = (marker: string): boolean =>
    arePaid((missing) => missing.includes(marker)) || arePaid((missing) => missing.join() === marker);
  // Where a tag is a habit, so is ending with it.
  if (usual.length > 0) return usual.filter((marker) => !isHabit(marker) && !isHabit(tagIn(marker)));
  // After a collapse, most rewarded traces may be lucky guesses. The first ones then show how a response should end.
  return formatOf(rewarded.slice(0, Math.max(FEWEST_TO_LEARN_FROM, rewarded.length / 50))).filter(isEnding);
}

/** `all` is in the order of the steps. */
export function normsOf(all: readonly TraceRows[]): Norms {
  const stride = Math.ceil(all.length / MOST_GROUPS);
  const groups = all.filter((_, at) => at % stride === 0);
  const rewards = collect(groups, (rows, member) => rows.rewards[member]!);
  const markersOf = (rows: TraceRows, member: number): Markers => rows.markerSets[rows.markers[member]!]!;
  const least = rewardedFrom(rewards) ?? Infinity;
  const rewarded = collect(groups, (rows, member) =>
    (rows.rewards[member] ?? -Infinity) >= least ? markersOf(rows, member) : null,
  );
  const isFormatOfRewarded = rewarded.length >= FEWEST_TO_LEARN_FROM;
  const format = isFormatOfRewarded
    ? formatOfRewarded(rewarded, collect(groups, markersOf))
    : formatOf(collect(groups.slice(0, Math.ceil(groups.length / 10)), markersOf));
  const closed = collect(groups, (rows, member) => rows.reasoning[member]! >= 0);
  const [judge, low, high] = [judgeOf(groups), quantile(rewards, 0.01), quantile(rewards, 0.99)];
  return {
    format,
    isFormatOfRewarded,
    rewards: low === undefined ? null : low < high! ? [low, high!] : (extent(rewards) as [number, number]),
    judge,
    pay: payOf(groups, judge),
    tokenLimit: tokenLimitOf(all),
    hasReasoning: 2 * closed.filter(Boolean).length > closed.length,
  };
}
