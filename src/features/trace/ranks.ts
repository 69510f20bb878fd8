import { ascending, bisectLeft, bisectRight } from "d3-array";
import { correlationOfCentred, mean } from "../../method/statistics";

/** How many of `among` each value exceeds, with ties as halves. */
function placesAmong(values: readonly number[], among: readonly number[]): number[] {
  const sorted = among.toSorted(ascending);
  return values.map((value) => (bisectLeft(sorted, value) + bisectRight(sorted, value)) / 2);
}

/** Spearman's. Null for fewer than three pairs. */
export function rankCorrelation(xs: readonly number[], ys: readonly number[]): number | null {
  const centred = (values: readonly number[]): number[] =>
    placesAmong(values, values).map((place) => place - values.length / 2);
  return xs.length < 3 ? null : correlationOfCentred(centred(xs), centred(ys));
}

/** The chance that one of `higher` exceeds one of `lower`. */
export function areaUnderCurve(higher: readonly number[], lower: readonly number[]): number | null {
  return higher.length > 0 && lower.length > 0 ? mean(placesAmong(higher, lower)) / lower.length : null;
}
