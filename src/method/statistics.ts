import { greatest, max, mean as meanOrNone, rollups } from "d3-array";

/** Unlike d3's, it does not skip a NaN, which would hide a fault. */
export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Unlike Math.max, for any number of values. */
export const largestOf = (values: Iterable<number>): number => max(values) ?? -Infinity;

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** The mean of the values that are known, or null when none is. */
export const meanOfKnown = (values: readonly (number | null)[]): number | null => meanOrNone(values) ?? null;

export function standardDeviation(values: readonly number[], kind: "population" | "sample"): number {
  const centre = mean(values);
  const squares = sum(values.map((value) => (value - centre) ** 2));
  return Math.sqrt(squares / (values.length - (kind === "sample" ? 1 : 0)));
}

export function known<Value>(values: readonly (Value | null | undefined)[]): Value[] {
  return values.filter((value) => value != null);
}

/** Pearson's r of values that are centred already; 0 where either does not vary. */
export function correlationOfCentred(xs: readonly number[], ys: readonly number[]): number {
  const scale = Math.sqrt(sum(xs.map((x) => x * x)) * sum(ys.map((y) => y * y)));
  return scale > 0 ? sum(xs.map((x, index) => x * ys[index]!)) / scale : 0;
}

export function allEqual(values: readonly number[]): boolean {
  return values.every((value) => value === values[0]);
}

/** The largest of those that tie; 0 of none. */
export function mostCommon(values: readonly number[]): number {
  const counts = rollups(values, ({ length }) => length, Number);
  return greatest(counts, ([a, countA], [b, countB]) => countA - countB || a - b)?.[0] ?? 0;
}

export function distinct<Value>(values: Iterable<Value | null | undefined>): Value[] {
  return known([...new Set(values)]);
}

/** The value that a sort would put at `place`. It reorders the values, and is several times quicker than d3's. */
export function valueAtPlace(values: Float64Array, place: number): number {
  let [left, right] = [0, values.length - 1];
  while (left < right) {
    const pivot = values[place]!;
    let [low, high] = [left, right];
    while (low <= high) {
      while (values[low]! < pivot) low++;
      while (values[high]! > pivot) high--;
      if (low > high) break;
      const swapped = values[low]!;
      values[low++] = values[high]!;
      values[high--] = swapped;
    }
    if (high < place) left = low;
    if (place < low) right = high;
  }
  return values[place]!;
}
