/** How far a result may lie from the exact one. */
import type { Precision } from "./options";

/** For the median error of a step's tokens. Rounding stays far below these, and a wrong kernel is far above. */
export const TOLERANCE: Record<Precision, number> = { fp32: 1e-3, fp16: 2e-2, int8: 6e-2 };

/** Each row's, relative to its length. Infinite where a value is not finite. */
export function errorsOf(actual: readonly Float32Array[], expected: readonly Float32Array[]): number[] {
  return expected.map((row, index) => {
    let [difference, length] = [0, 0];
    for (let column = 0; column < row.length; column++) {
      difference += (actual[index]![column]! - row[column]!) ** 2;
      length += row[column]! ** 2;
    }
    const error = Math.sqrt(difference / (length || 1));
    return Number.isNaN(error) ? Infinity : error;
  });
}
