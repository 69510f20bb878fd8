/** Where a series moves from one level to another, at once or along a straight line. */
import { cumsum } from "d3-array";

/** Level before `from`, a straight line to `until`, and level from there on. The two are equal for a sudden move. */
export interface Ramp {
  from: number;
  until: number;
  before: number;
  after: number;
  /** The sum of the squared errors. */
  misfit: number;
}

/** A longer series is tried only at some of its places for a gradual move. */
const MOST_PLACES = 500;

/** The rise that fits best, and the sudden one that does. `lasting` values must lie from a sudden rise on. */
export function fitRise(values: readonly number[], lasting: number): { best: Ramp; sudden: Ramp } | null {
  const count = values.length;
  const [sums, moments] = [cumsum([0, ...values]), cumsum([0, ...values.map((value, at) => at * value)])];
  const [y, yy] = [sums[count]!, values.reduce((total, value) => total + value * value, 0)];
  const better = (best: Ramp | null, from: number, until: number): Ramp | null => {
    // x is the progress of the rise at each place, from 0 to 1.
    const [length, rest] = [until - from + 1, count - until - 1];
    const x = (length + 1) / 2 + rest;
    const xx = ((length + 1) * (2 * length + 1)) / (6 * length) + rest;
    const onRamp = moments[until + 1]! - moments[from]! - (from - 1) * (sums[until + 1]! - sums[from]!);
    const xy = onRamp / length + y - sums[until + 1]!;
    const slope = (xy - (x * y) / count) / (xx - (x * x) / count);
    const before = (y - slope * x) / count;
    const misfit = Math.max(0, yy - before * y - slope * xy);
    return slope > 0 && (!best || misfit < best.misfit) ? { from, until, before, after: before + slope, misfit } : best;
  };
  let [sudden, gradual]: (Ramp | null)[] = [null, null];
  for (let at = 1; at <= count - lasting; at++) sudden = better(sudden!, at, at);
  if (!sudden) return null;
  const stride = Math.ceil(count / MOST_PLACES);
  for (let until = count - 1; until > 1; until -= stride)
    for (let from = 1; from < until; from += stride) gradual = better(gradual!, from, until);
  // The slope has to earn its extra parameter clearly, or noise would move a sudden onset earlier.
  const isClear = gradual && count * Math.log((sudden.misfit + 1e-9) / (gradual.misfit + 1e-9)) > 3 * Math.log(count);
  return { best: isClear ? gradual! : sudden, sudden };
}
