import { known } from "../merci/statistics";
import type { RunTrace } from "../runs/run";

export const TINT_LEVELS = 8;

/** The share of tokens at each end that lie beyond the scale, so that one outlier cannot wash out the rest. */
const TAIL = 0.02;

/** One scale for all of a group's traces. */
export class TintScale {
  private readonly low: number;
  private readonly high: number;

  constructor(traces: readonly RunTrace[]) {
    const counts = traces.flatMap(({ measurement }) => known(measurement?.inverseCounts ?? []));
    const sorted = Float64Array.from(counts.filter((u) => u > 0)).sort();
    const quantile = (share: number): number => sorted[Math.round(share * (sorted.length - 1))] ?? 1;
    // At least a factor of 2 wide: equal values must not look different.
    this.high = quantile(1 - TAIL);
    this.low = Math.min(quantile(TAIL), this.high / 2);
  }

  levelOf(u: number): number {
    const position = (u - this.low) / (this.high - this.low);
    return Math.min(TINT_LEVELS - 1, Math.max(0, Math.round(position * (TINT_LEVELS - 1))));
  }

  /** The u in the middle of a level. */
  valueOf(level: number): number {
    return this.low + ((this.high - this.low) * level) / (TINT_LEVELS - 1);
  }
}
