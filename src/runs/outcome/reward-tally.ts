import type { Trace } from "../../rollouts/trace";
import { correctnessIn, rewardPartsOf } from "./reward-parts";

/** What some trace shows, as bits. */
export const SEEN = {
  verdict: 1,
  /** A reward or a part for correctness, and no verdict. */
  noVerdict: 2,
  correctnessPart: 4,
  zero: 8,
  minusOne: 16,
  one: 32,
  otherReward: 64,
  /** A reward that is not just what the trace's format or length earned. */
  beyondStyle: 128,
  expectedAnswer: 256,
  /** A reward that is neither the trace's verdict nor, for a trace with none, partial credit below 1. */
  beyondMarks: 512,
} as const;

/** The rewards of some traces, with enough about them to decide for a whole run where "right" comes from. */
export interface RewardTally {
  total: number;
  count: number;
  seen: number;
  /** The range of the positive values of the part for correctness; 0 where there are none. */
  leastPart: number;
  mostPart: number;
}

export const NO_REWARDS: RewardTally = { total: 0, count: 0, seen: 0, leastPart: 0, mostPart: 0 };

export function joinTallies(a: RewardTally, b: RewardTally): RewardTally {
  return {
    total: a.total + b.total,
    count: a.count + b.count,
    seen: a.seen | b.seen,
    leastPart: Math.min(a.leastPart || b.leastPart, b.leastPart || a.leastPart),
    mostPart: Math.max(a.mostPart, b.mostPart),
  };
}

const SEEN_REWARDS = new Map<number, number>([
  [0, SEEN.zero],
  [-1, SEEN.minusOne],
  [1, SEEN.one],
]);

/** What one trace adds to a tally. `earned` is the value of its part for correctness, where that is positive. */
export interface RewardFacts {
  reward: number | null;
  seen: number;
  earned: number;
}

export function rewardFactsOf(trace: Trace): RewardFacts {
  const { reward = null, correct, answer } = trace;
  const parts = rewardPartsOf(trace);
  const part = correctnessIn(parts)?.value ?? null;
  let seen = (answer ? SEEN.expectedAnswer : 0) | (part === null ? 0 : SEEN.correctnessPart);
  if (correct !== undefined) seen |= SEEN.verdict;
  else if ((reward ?? part) !== null) seen |= SEEN.noVerdict;
  if (reward !== null) {
    const style = parts.filter(({ kind }) => kind === "style");
    const isForStyle = style.length > 0 && style.reduce((total, { value }) => total + value, 0) === reward;
    const isMark = correct === undefined ? reward > 0 && reward < 1 : reward === Number(correct);
    seen |= SEEN_REWARDS.get(reward) ?? SEEN.otherReward;
    seen |= (isForStyle ? 0 : SEEN.beyondStyle) | (isMark ? 0 : SEEN.beyondMarks);
  }
  return { reward, seen, earned: Math.max(0, part ?? 0) };
}

/** Of a rollout with a line that scores or grades it. That may add a verdict, and a reward where there was none. */
export function withAttached(own: RewardFacts, attached: RewardFacts | undefined): RewardFacts {
  if (!attached) return own;
  const { reward, seen, earned } = own.reward === null && attached.reward !== null ? attached : own;
  const verdict = (own.seen | attached.seen) & SEEN.verdict;
  return { reward, seen: verdict ? (seen | verdict) & ~SEEN.noVerdict : seen, earned };
}

/** The tally with one more trace. */
export function tallied(tally: RewardTally, { reward, seen, earned }: RewardFacts): RewardTally {
  const own = { total: reward ?? 0, count: Number(reward !== null), seen, leastPart: earned, mostPart: earned };
  return joinTallies(tally, own);
}
