import type { Decision } from "../../method/filters";
import { forEveryKind } from "../../method/noise/marks";
import type { ScoredTrace } from "../../runs/analysis";

export const STAGES = ["raw", "percentile", "coherence", "noise"] as const;
export type Stage = (typeof STAGES)[number];

export const STAGE_NAMES: Record<Stage, string> = {
  raw: "before filters",
  percentile: "after percentile",
  coherence: "after coherence",
  noise: "after noise",
};

/** The stage that drops a token, by its place in STAGES. */
const DROPPED_AT: Record<Decision, number> = {
  masked: 0,
  percentile: 1,
  coherence: 2,
  ...forEveryKind(() => 3),
  kept: 4,
};

/** The decision as it stands once the filters up to this stage have run. */
export function decisionAt(stage: Stage, decision: Decision): Decision {
  return DROPPED_AT[decision] <= STAGES.indexOf(stage) ? decision : "kept";
}

export interface FunnelStep {
  stage: Stage;
  /** What is left after the stage. */
  tokens: number;
  sum: number;
  removedTokens: number;
  /** Of the raw Σu. */
  removedShare: number;
}

export function funnelOf({ scored, measurement }: ScoredTrace): FunnelStep[] {
  const steps = STAGES.map((stage) => ({ stage, tokens: 0, sum: 0 }));
  scored.decisions.forEach((decision, token) => {
    for (const step of steps.slice(0, DROPPED_AT[decision])) {
      step.tokens++;
      step.sum += measurement.inverseCounts[token]!;
    }
  });
  return steps.map((step, index) => {
    const before = steps[index - 1] ?? step;
    return {
      ...step,
      removedTokens: before.tokens - step.tokens,
      removedShare: (before.sum - step.sum) / (steps[0]!.sum || 1),
    };
  });
}
