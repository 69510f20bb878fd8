import { rewardFactsOf, type RewardFacts } from "./outcome/reward-tally";
import type { RunTrace } from "./run";

/** The bits of `LineFacts.holds`. */
export const HOLDS = {
  /** A job has tried to score it. */
  attempt: 1,
  scores: 2,
  /** Its scores are those that training used. */
  logged: 4,
  grade: 8,
} as const;

/** What a run needs to know of a line in order to place it, without reading it again. */
export interface LineFacts extends RewardFacts {
  holds: number;
}

export function factsOf({ trace, measurement }: RunTrace): LineFacts {
  const holds =
    (trace.inverse_counts === undefined ? 0 : HOLDS.attempt) |
    (measurement ? HOLDS.scores : 0) |
    (trace.merci?.origin === "logged" ? HOLDS.logged : 0) |
    (trace.correct !== undefined && "final_answer" in trace ? HOLDS.grade : 0);
  return { ...rewardFactsOf(trace), holds };
}
