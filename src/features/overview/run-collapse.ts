/** Whether the variety within a run's groups fell for good, over all its prompts. */
import { known, mean, standardDeviation, sum } from "../../method/statistics";
import { SIGNALS, VARIETY, type Signal } from "./collapse";
import type { SummarisedGroup } from "./group-summary";
import { fitRise } from "./ramp";
import { normalTail, studentTail } from "./significance";

const FALSE_ALARMS = 0.01;
/** The share of the variety that must be lost. */
const LOSS = 0.1;
const LASTING_STEPS = 2;
export const FEWEST_STEPS = LASTING_STEPS + 1;
/** With so many groups in a step, their own scatter shows the noise in its mean. */
const MANY_GROUPS = 10;

export interface RunCollapse {
  step: number;
  /** Where a gradual fall ends; `step` itself for a sudden one. */
  until: number;
  signal: Signal;
  /** The variety before the fall and after it. */
  before: number;
  after: number;
}

interface Point {
  step: number;
  value: number;
  /** The variance of the mean, from the groups; null where they are few. */
  noise: number | null;
}

function fallIn(points: readonly Point[], signal: Signal): (RunCollapse & { chance: number }) | null {
  const values = points.map(({ value }) => value);
  const count = values.length;
  const fit = fitRise(
    values.map((value) => -value),
    LASTING_STEPS,
  );
  if (!fit) return null;
  const { sudden, best: fall } = fit;

  const scatter = sudden.misfit / (count - 2);
  const z = (noise: number): number =>
    (sudden.after - sudden.before) / Math.sqrt(noise * (1 / sudden.from + 1 / (count - sudden.from)));
  const noises = known(points.map(({ noise }) => noise));
  const byGroups = noises.length === count ? normalTail(z(Math.max(scatter, mean(noises)))) : 1;
  const chance = 2 * SIGNALS.length * (count - LASTING_STEPS) * Math.min(studentTail(z(scatter), count - 2), byGroups);

  const [before, after] = [mean(values.slice(0, fall.from)), mean(values.slice(fall.until))];
  const lasts = mean(values.slice(-LASTING_STEPS)) <= (before + after) / 2;
  if (!(chance <= FALSE_ALARMS) || !lasts || after > (1 - LOSS) * before) return null;
  return { step: points[fall.from]!.step, until: points[fall.until]!.step, signal, before, after, chance };
}

export function findRunCollapse(
  steps: readonly (readonly [step: number, groups: readonly SummarisedGroup[]])[],
): RunCollapse | null {
  const falls = SIGNALS.map((signal) => {
    const points = steps.flatMap(([step, groups]): Point[] => {
      const values = known(groups.map(({ summary }) => VARIETY[signal].of(summary)));
      const noise = values.length >= MANY_GROUPS ? standardDeviation(values, "sample") ** 2 / values.length : null;
      return values.length > 0 ? [{ step, value: sum(values) / values.length, noise }] : [];
    });
    return points.length >= FEWEST_STEPS ? fallIn(points, signal) : null;
  });
  const [clearest] = known(falls).sort((a, b) => a.chance - b.chance);
  if (!clearest) return null;
  const { step, until, signal, before, after } = clearest;
  return { step, until, signal, before, after };
}
