/** Whether the variety within a run's groups fell for good, over all its prompts. */
import { range } from "d3-array";
import { known, mean, standardDeviation, sum } from "../merci/statistics";
import { SIGNALS, VARIETY, type Signal } from "./collapse";
import type { SummarisedGroup } from "./group-summary";
import { normalTail, studentTail } from "./significance";

const FALSE_ALARMS = 0.01;
/** The share of the variety that must be lost. */
const LOSS = 0.1;
const LASTING_STEPS = 2;
export const FEWEST_STEPS = LASTING_STEPS + 1;
/** With so many groups in a step, their own scatter shows the noise in its mean. */
const MANY_GROUPS = 10;
const KNOTS = 50;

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

/** Level before `from`, a straight line to `until`, and level from there on. */
function fitFall(
  values: readonly number[],
  from: number,
  until: number,
): { from: number; until: number; before: number; after: number; misfit: number } {
  let [x, y, xx, xy, yy] = [0, 0, 0, 0, 0];
  const count = values.length;
  for (let at = 0; at < count; at++) {
    const [progress, value] = [Math.max(0, Math.min(1, (at - from + 1) / (until - from + 1))), values[at]!];
    x += progress;
    y += value;
    xx += progress * progress;
    xy += progress * value;
    yy += value * value;
  }
  const slope = (xy - (x * y) / count) / (xx - (x * x) / count);
  const before = (y - slope * x) / count;
  return { from, until, before, after: before + slope, misfit: Math.max(0, yy - before * y - slope * xy) };
}

function fallIn(points: readonly Point[], signal: Signal): (RunCollapse & { chance: number }) | null {
  const values = points.map(({ value }) => value);
  const count = values.length;
  const bestOf = (fits: ReturnType<typeof fitFall>[]): ReturnType<typeof fitFall> | undefined =>
    fits.filter(({ before, after }) => after < before).sort((a, b) => a.misfit - b.misfit)[0];
  const sudden = bestOf(range(1, count - LASTING_STEPS + 1).map((at) => fitFall(values, at, at)));
  if (!sudden) return null;

  const scatter = sudden.misfit / (count - 2);
  const z = (noise: number): number =>
    (sudden.before - sudden.after) / Math.sqrt(noise * (1 / sudden.from + 1 / (count - sudden.from)));
  const noises = known(points.map(({ noise }) => noise));
  const byGroups = noises.length === count ? normalTail(z(Math.max(scatter, mean(noises)))) : 1;
  const chance = 2 * SIGNALS.length * (count - LASTING_STEPS) * Math.min(studentTail(z(scatter), count - 2), byGroups);

  const knots = range(count - 1, 0, -Math.ceil(count / KNOTS));
  const gradual = bestOf(
    knots.flatMap((from) => knots.filter((until) => until > from).map((until) => fitFall(values, from, until))),
  );
  // The slope has to earn its extra parameter clearly, or noise would move a sudden onset earlier.
  const fall = gradual && count * Math.log(sudden.misfit / gradual.misfit) > 3 * Math.log(count) ? gradual : sudden;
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
  return clearest
    ? {
        step: clearest.step,
        until: clearest.until,
        signal: clearest.signal,
        before: clearest.before,
        after: clearest.after,
      }
    : null;
}
