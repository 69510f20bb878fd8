import { distinct, known } from "../method/statistics";
import type { GroupFigures, TraceFigures } from "./analysis";
import { NEVER_SCORED } from "./run";
import { gapToTrainer } from "./trainer-record";

/** Every advantage is 0, and the clip allows 0 no rise. A logged advantage can be non-zero despite equal rewards. */
export function isInert({ equalRewards, traces }: GroupFigures): boolean {
  return equalRewards && traces.every(({ advantage }) => !advantage);
}

/** What a group's cautions are made from. */
export interface GroupFacts {
  size: number;
  isUnscored: boolean;
  isInert: boolean;
  hasOddAdvantages: boolean;
  hasMixedHeads: boolean;
  trainerDiffers: boolean;
  /** Numbers of traces. */
  unscored: number;
  unrewarded: number;
  fitted: number;
  visitWeight: number;
}

export function factsOf(group: GroupFigures): GroupFacts {
  const { traces } = group;
  const count = (test: (trace: TraceFigures) => unknown): number => traces.filter(test).length;
  return {
    size: traces.length,
    isUnscored: traces.every(({ unscored }) => unscored === NEVER_SCORED),
    isInert: isInert(group),
    hasOddAdvantages: group.advantageMismatch && traces.some(({ advantageSource }) => advantageSource === "logged"),
    hasMixedHeads: distinct(traces.map(({ trace }) => trace.merci?.head?.fingerprint)).length > 1,
    trainerDiffers: traces.some((trace) => gapToTrainer(trace) !== null),
    unscored: count(({ scored }) => !scored),
    unrewarded: count(({ advantage }) => advantage === null),
    fitted: count(({ trace }) => trace.merci?.fitted_on),
    visitWeight: known(traces.map(({ trace }) => trace.merci?.head?.visit_weight))[0] ?? 1,
  };
}
