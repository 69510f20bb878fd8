import { rememberLast } from "../../method/remember";
import { known } from "../../method/statistics";
import type { RunGroup } from "../../runs/run";
import { COLOURINGS, type ColourBy } from "./display";
import { TINT_LEVELS } from "./palette";

/** The share of tokens at each end that lie beyond the scale, so that one outlier cannot wash out the rest. */
const TAIL = 0.02;

class TintScale {
  private readonly low: number;
  private readonly high: number;

  constructor(values: readonly number[]) {
    const sorted = Float64Array.from(values).sort();
    const quantile = (share: number): number => sorted[Math.round(share * (sorted.length - 1))] ?? 0;
    this.high = [quantile(1 - TAIL), quantile(1), 1].find((value) => value > 0)!;
    // At least a factor of 2 wide: values that are nearly equal must not look far apart.
    this.low = Math.min(quantile(TAIL), this.high / 2);
  }

  levelOf(value: number): number {
    const position = (value - this.low) / (this.high - this.low);
    return Math.min(TINT_LEVELS - 1, Math.max(0, Math.round(position * (TINT_LEVELS - 1))));
  }

  /** The value in the middle of a level. */
  valueOf(level: number): number {
    return this.low + ((this.high - this.low) * level) / (TINT_LEVELS - 1);
  }
}

/** One scale for all of a group's traces. */
export const scaleFor = rememberLast(
  (group: RunGroup, colourBy: ColourBy) =>
    new TintScale(group.traces.flatMap((trace) => known(COLOURINGS[colourBy].series?.(trace) ?? []))),
);
