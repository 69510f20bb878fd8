import type { Settings } from "../../method/settings";
import type { Trace } from "../../rollouts/trace";
import { correctnessIn, rewardPartsOf } from "./reward-parts";
import { outcomeOf, ruleUnder, type RightRule } from "./right-rule";

/**
 * Whether a trace is right as far as it alone can show, which is what `bonusFor` goes by. A trainer shapes a step before
 * there is a run to decide a rule for, and a what-if must give the advantages that training would.
 */
export function isRightAlone(trace: Trace, settings: Settings): boolean {
  const part = correctnessIn(rewardPartsOf(trace))?.value ?? null;
  const rule: RightRule = { source: part === null ? "reward" : "part", keepsVerdicts: true };
  return outcomeOf([trace.correct ?? null, trace.reward ?? null, part, null], ruleUnder(rule, settings)).right === true;
}
