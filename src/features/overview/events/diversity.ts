/** A run's loss of diversity as an event. Groups also agree when a policy learns, so it matters on what they agree. */
import { valueOver } from "../curves";
import type { Overview } from "../overview";
import type { StepRange } from "./course";
import type { DiversityChange } from "./events";

/** It is a problem if this many more groups agree on a wrong answer, and few more answers are right. */
const STUCK = { leastRise: 0.25, overGain: 2 };

export function diversityChangeOf({ collapse, steps, curves }: Overview): DiversityChange | null {
  if (!collapse) return null;
  const numbers = steps.flatMap(({ step }) => step ?? []);
  const before: StepRange = [numbers[0]!, numbers.findLast((step) => step < collapse.step)!];
  const after: StepRange = [collapse.until, numbers.at(-1)!];
  const over = (key: string, [from, to]: StepRange): number | null =>
    valueOver(
      steps.flatMap(({ step, groups }) => (step !== null && from <= step && step <= to ? groups : [])),
      curves.find((curve) => curve.key === key)!,
    );
  const rise = (key: string): number => (over(key, after) ?? 0) - (over(key, before) ?? 0);
  const key = collapse.signal === "answers" ? "distinct_answers" : "ngram_overlap";
  return {
    ...{ step: collapse.step, settledAt: collapse.until, until: null, before, after, subject: key },
    figures: [over(key, before), over(key, after)!],
    isProblem: rise("stuck_share") >= Math.max(STUCK.leastRise, STUCK.overGain * rise("pass@1")),
  };
}
