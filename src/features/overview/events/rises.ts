/**
 * Finds where a figure rises over a run's steps, for good or for a stretch. A fall is a rise of the negated figure.
 *
 * The traces of a group share their prompt's luck, and the groups of a step share their policy's, so neither counts as
 * separate evidence. A rise is accepted in one of three ways:
 *
 * - Shuffling the steps hardly ever gives so clear a rise. This needs only one group a step, but many steps.
 * - The steps have several groups, and the rise dwarfs both their scatter and that between steps. This needs few steps.
 * - The figure ends at a level that is a fault in itself. This needs no steps from before the fault.
 */
import { cumsum, extent, greatest, least, pairs, range, shuffler } from "d3-array";
import { randomLcg } from "d3-random";
import { largestOf, mean, sum } from "../../../method/statistics";
import { fitRise } from "../ramp";

/** One step: the mean over its groups, their number, and the sum of their squared distances from the mean. */
export interface Point {
  value: number;
  groups: number;
  scatter: number;
}

/** Places among the points. It is compared with those from `baseline` up to `onset`, and `end` is the first after it. */
export interface Rise {
  baseline: number;
  onset: number;
  /** Where a gradual rise has reached its level; `onset` for a sudden one. */
  settled: number;
  end: number;
}

export interface Criteria {
  /** Whether a rise between these levels is worth a word. */
  isLarge(before: number, after: number): boolean;
  /** The level from which the figure is a fault in itself. */
  faultFrom?: number;
}

const SHUFFLES = 999;
/** How many shuffles may give as clear a rise. So a figure gives a false alarm in at most 4 runs of 1,000. */
const MOST_AS_CLEAR = { anyWindow: 2, longWindow: 0 };
const LONG_SIDE = 12;
/** In steps. One bad step cannot be told from one hard batch. */
const SHORTEST = { atEnd: 2, stretch: 3, fault: 3 };
const LEAST = { groups: 5, groupsASide: 4, groupsAStep: 2, z: 5, t: 5, faultyGroups: 8, faultyShare: 0.7 };
/** The chance that so many of the run's worst steps would stand in a row. */
const MOST_CHANCE_OF_ROW = 0.005;
/** In standard errors. A smaller return to the old level may be luck. */
const CLEAR_RECOVERY = 3;

/** The share of a rise that marks its beginning. */
const FIRST_SIGN = 0.25;
const FEWEST_TO_STAND_OUT_FROM = 2;

type Window = [baseline: number, onset: number, end: number];

/** The stretches to try, each with the steps before it. Their lengths double, so a long run has not too many. */
function windowsIn(count: number): Window[] {
  const windows: Window[] = [];
  for (let length = SHORTEST.stretch; length < count; length *= 2)
    for (let onset = 1; onset + length < count; onset += Math.ceil(length / 6))
      for (const baseline of [onset - length, onset - 4 * length, 0].filter((at, which) => at > 0 || which === 2))
        windows.push([baseline, onset, onset + length]);
  for (let onset = 1; onset <= count - SHORTEST.atEnd; onset++) {
    for (let length = SHORTEST.stretch; length < onset; length *= 4) windows.push([onset - length, onset, count]);
    windows.push([0, onset, count]);
  }
  return windows;
}

const meanIn = (sums: Float64Array, from: number, to: number): number => (sums[to]! - sums[from]!) / (to - from);

/** One over the standard error of the difference between its two sides, for steps of variance 1. */
const weightOf = ([baseline, onset, end]: Window): number =>
  Math.sqrt(((onset - baseline) * (end - onset)) / (end - baseline));

function survivesShuffling(
  values: readonly number[],
  windows: readonly Window[],
  clarity: number,
  mostAsClear: number,
): boolean {
  // Hoeffding's bound spares a long run the shuffles.
  const [low, high] = extent(values) as [number, number];
  if (windows.length * Math.exp(-2 * (clarity / (high - low)) ** 2) <= 1 / SHUFFLES) return true;
  // A fixed seed, so that a run always tells the same story.
  const [shuffle, shuffled, sums] = [shuffler(randomLcg(0.5)), [...values], new Float64Array(values.length + 1)];
  const [baselines, onsets, ends] = [0, 1, 2].map((edge) => Int32Array.from(windows, (window) => window[edge]!));
  const [ofBefore, ofAfter] = [0, 1].map((side) =>
    Float64Array.from(windows, (window) => weightOf(window) / (window[side + 1]! - window[side]!)),
  );
  const isAsClear = (): boolean => {
    for (let at = 0; at < windows.length; at++) {
      const atOnset = sums[onsets![at]!]!;
      const own = (sums[ends![at]!]! - atOnset) * ofAfter![at]! - (atOnset - sums[baselines![at]!]!) * ofBefore![at]!;
      if (own >= clarity - 1e-9) return true;
    }
    return false;
  };
  for (let [round, asClear] = [0, 0]; round < SHUFFLES; round++) {
    shuffle(shuffled).forEach((value, at) => (sums[at + 1] = sums[at]! + value));
    if (isAsClear() && ++asClear > mostAsClear) return false;
  }
  return true;
}

/** The difference between two stretches' means, in standard errors by the scatter between their steps. */
function tOf(low: readonly number[], high: readonly number[]): number {
  const squares = (values: readonly number[], centre = mean(values)): number =>
    sum(values.map((value) => (value - centre) ** 2));
  const variance = (squares(low) + squares(high)) / (low.length + high.length - 2);
  return (mean(high) - mean(low)) / Math.sqrt(variance * (1 / low.length + 1 / high.length));
}

function dwarfsScatter(points: readonly Point[], [baseline, onset, end]: Window): boolean {
  const sides = [points.slice(baseline, onset), points.slice(onset, end)];
  const groups = sides.map((side) => sum(side.map((point) => point.groups)));
  if (Math.min(...groups) < LEAST.groupsASide || sum(groups) < LEAST.groupsAStep * (end - baseline)) return false;
  const [before, after] = sides.map((side) => side.map(({ value }) => value)) as [number[], number[]];
  const variance = sum(sides.flat().map(({ scatter }) => scatter)) / (sum(groups) - (end - baseline));
  const z = (mean(after) - mean(before)) / Math.sqrt(variance * (1 / groups[0]! + 1 / groups[1]!));
  if (!(z >= LEAST.z && tOf(before, after) >= LEAST.t)) return false;
  const mildest = after.reduce((lowest, value) => Math.min(lowest, value));
  const [asHigh, isAtEnd] = [points.filter(({ value }) => value >= mildest).length, end === points.length];
  const inRow = after.reduce((chance, _, at) => (chance * (asHigh - at)) / (points.length - at), 1);
  return (isAtEnd && asHigh === after.length) || inRow * (isAtEnd ? 1 : points.length) <= MOST_CHANCE_OF_ROW;
}

/** Only the clearest windows are tried for dwarfing the scatter. */
const TRIED = 50;

function clearestIn(points: readonly Point[], criteria: Criteria): Window | undefined {
  const values = points.map(({ value }) => value);
  const [sums, windows] = [cumsum([0, ...values]), windowsIn(values.length)];
  const large: { window: Window; clarity: number }[] = [];
  for (const window of windows) {
    const [before, after] = [meanIn(sums, window[0], window[1]), meanIn(sums, window[1], window[2])];
    if (criteria.isLarge(before, after)) large.push({ window, clarity: (after - before) * weightOf(window) });
  }
  large.sort((a, b) => b.clarity - a.clarity);
  // A few lucky steps in a row often look as clear as a modest lasting change, so long windows also compete alone.
  const isLong = ([baseline, onset, end]: Window): boolean => Math.min(onset - baseline, end - onset) >= LONG_SIDE;
  for (const [competes, most] of [
    [() => true, MOST_AS_CLEAR.anyWindow],
    [isLong, MOST_AS_CLEAR.longWindow],
  ] as const) {
    const clearest = large.find(({ window }) => competes(window));
    if (clearest && survivesShuffling(values, windows.filter(competes), clearest.clarity, most)) return clearest.window;
  }
  return large.slice(0, TRIED).find(({ window }) => dwarfsScatter(points, window))?.window;
}

/** Where the lowest level before a rise begins. A reward falls from what was learnt, not from the mean while learning. */
function troughBefore(values: readonly number[], [baseline, onset]: Window): number {
  const earlier = values.slice(baseline, onset);
  const noise = Math.sqrt(sum(pairs(earlier, (a, b) => (a - b) ** 2)) / (2 * earlier.length));
  const sums = cumsum([0, ...values]);
  // A short stretch has to be lower by more, or the luckiest steps would be chosen.
  const starts = range(baseline + 1, onset - SHORTEST.stretch + 1);
  const trough = least(starts, (at) => meanIn(sums, at, onset) + (LEAST.z * noise) / Math.sqrt(onset - at)) ?? baseline;
  return tOf(values.slice(trough, onset), values.slice(baseline, trough)) >= LEAST.t ? trough : baseline;
}

/** A failure often begins with a step or two that stand out from all before them, and are still far from its level. */
function earliestOnset(values: readonly number[], { baseline, onset, end }: Rise): number {
  const level = mean(values.slice(onset, end));
  for (let at = onset - 1; at >= baseline + FEWEST_TO_STAND_OUT_FROM; at--) {
    const earlier = values.slice(baseline, at);
    const usual = Math.max(largestOf(earlier), mean(earlier) + FIRST_SIGN * (level - mean(earlier)));
    if (values[at]! <= usual) return at + 1;
  }
  return Math.min(onset, baseline + FEWEST_TO_STAND_OUT_FROM);
}

/** A window's edges lie on a coarse grid. This finds where the rise really begins and ends. */
function exactly(values: readonly number[], window: Window): Rise {
  const [baseline, roughOnset, roughEnd] = [troughBefore(values, window), window[1], window[2]];
  const middle = (mean(values.slice(baseline, roughOnset)) + mean(values.slice(roughOnset, roughEnd))) / 2;
  const excess = cumsum([0, ...values.map((value) => value - middle)]);
  const last = greatest(range(roughOnset + SHORTEST.atEnd, values.length + 1), (at) => excess[at]!)!;
  const later = values.slice(last);
  const recovers = later.length >= SHORTEST.atEnd && tOf(later, values.slice(roughOnset, last)) >= CLEAR_RECOVERY;
  const fit = fitRise(values.slice(baseline, last), SHORTEST.atEnd);
  const ramp = fit && fit.best.until - fit.best.from >= SHORTEST.stretch - 1 ? fit.best : fit?.sudden;
  const [onset, settled] = ramp ? [baseline + ramp.from, baseline + ramp.until] : [roughOnset, roughOnset];
  return { baseline, onset, settled, end: recovers ? last : values.length };
}

/** The clearest rise, and then those before it, within it and after it. What lasts to the last point lasts to `end`. */
function risesIn(points: readonly Point[], criteria: Criteria, offset: number, end: number): Rise[] {
  const window = clearestIn(points, criteria);
  if (!window) return [];
  const found = exactly(
    points.map(({ value }) => value),
    window,
  );
  const rise = {
    baseline: offset + found.baseline,
    onset: offset + found.onset,
    settled: offset + found.settled,
    end: found.end === points.length ? end : offset + found.end,
  };
  const among = (from: number, to: number, lastsTo: number): Rise[] =>
    risesIn(points.slice(from, to), criteria, offset + from, lastsTo);
  return [
    ...among(0, found.onset, rise.end),
    rise,
    ...among(found.settled, found.end, rise.end),
    ...among(found.end, points.length, end),
  ];
}

/** The last stretch in which most steps are at the faulty level. Its onset is 0 if that is the whole run. */
function faultIn(points: readonly Point[], criteria: Criteria): Rise | null {
  const { faultFrom } = criteria;
  if (faultFrom === undefined) return null;
  const values = points.map(({ value }) => value);
  const lead = cumsum([0, ...values.map((value) => (value >= faultFrom ? 1 : -1))]);
  const onset = greatest(range(points.length), (at) => -lead[at]!) ?? 0;
  const after = points.slice(onset);
  const isFault =
    after.length >= SHORTEST.fault &&
    sum(after.map(({ groups }) => groups)) >= LEAST.faultyGroups &&
    after.filter(({ value }) => value >= faultFrom).length >= LEAST.faultyShare * after.length &&
    (onset === 0 || criteria.isLarge(mean(values.slice(0, onset)), mean(values.slice(onset))));
  return isFault ? { baseline: 0, onset, settled: onset, end: points.length } : null;
}

/** A rise that follows another so closely is the rest of it. */
const SAME_RISE = 3;

/** In the order of their onsets. */
export function findRises(points: readonly Point[], criteria: Criteria): Rise[] {
  const found = risesIn(points, criteria, 0, points.length);
  const fault = faultIn(points, criteria);
  const isKnown = fault && found.some(({ onset, end }) => onset <= fault.onset + SAME_RISE && end > fault.onset);
  const rises: Rise[] = [];
  for (const rise of fault && !isKnown ? [fault, ...found].sort((a, b) => a.onset - b.onset) : found) {
    const last = rises.at(-1);
    if (last && rise.onset < last.end && rise.onset <= last.settled + SAME_RISE) last.settled = rise.settled;
    else rises.push({ ...rise, baseline: Math.max(rise.baseline, last ? baselineAfter(last, rise) : 0) });
  }
  const values = points.map(({ value }) => value);
  // A passing dip within a longer rise is no news.
  return rises
    .filter(({ onset, end }) => end === points.length || end - onset >= SHORTEST.stretch)
    .filter(({ onset, end }) => sum(points.slice(onset, end).map(({ groups }) => groups)) >= LEAST.groups)
    .filter((rise) => !rises.some(({ onset, end }) => onset < rise.onset && rise.end < end))
    .map((rise) => ({ ...rise, onset: earliestOnset(values, rise) }));
}

/** A rise is compared with the level that the one before it left. */
const baselineAfter = (last: Rise, { onset }: Rise): number => (last.end < onset ? last.end : last.settled);
