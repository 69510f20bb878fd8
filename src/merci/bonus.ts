import { filterTokens, type Filtered, type Measurement } from "./filters";
import type { Settings } from "./settings";
import { sum } from "./statistics";

export interface TraceBonus extends Filtered {
  kept: number;
  /** Σu over the kept tokens. */
  keptSum: number;
  bonus: number;
}

/** B = sqrt(Σu over kept tokens / l). */
export function traceBonus(measurement: Measurement, settings: Settings): TraceBonus {
  const filtered = filterTokens(measurement, settings);
  const keptCounts = measurement.inverseCounts.filter((_, index): _ is number => filtered.decisions[index] === "kept");
  const kept = keptCounts.length;
  const keptSum = sum(keptCounts);
  const divisor = settings.length === "kept" ? kept : filtered.length;
  return { ...filtered, kept, keptSum, bonus: kept === 0 ? 0 : Math.sqrt(keptSum / divisor) };
}
