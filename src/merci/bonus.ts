import { filterTokens, type Filtered, type Measurement, type TokenRange } from "./filters";
import type { Settings } from "./settings";
import { sum } from "./statistics";

/** What a set of kept tokens earns. */
export interface Earnings {
  /** The u of each kept token, in order. */
  keptCounts: number[];
  /** The number of tokens that are not masked. */
  length: number;
  /** Σu over the kept tokens; Σ√u under the cumulative-std ablation. */
  keptSum: number;
  bonus: number;
}

export interface TraceBonus extends Filtered, Earnings {}

/** B = sqrt(Σu / l), or Σ√u / l under the cumulative-std ablation. */
export function earningsOf(
  { inverseCounts }: Measurement,
  length: number,
  isKept: (token: number) => boolean,
  settings: Settings,
): Earnings {
  const keptCounts = inverseCounts.filter((u, token): u is number => u !== null && isKept(token));
  const cumulative = settings.ablation === "cumulative-std";
  const keptSum = sum(cumulative ? keptCounts.map(Math.sqrt) : keptCounts);
  const average = keptCounts.length === 0 ? 0 : keptSum / (settings.length === "kept" ? keptCounts.length : length);
  return { keptCounts, length, keptSum, bonus: cumulative ? average : Math.sqrt(average) };
}

export function traceBonus(measurement: Measurement, settings: Settings, absent?: TokenRange): TraceBonus {
  const filtered = filterTokens(measurement, settings, absent);
  const isKept = (token: number): boolean => filtered.decisions[token] === "kept";
  return { ...filtered, ...earningsOf(measurement, filtered.length, isKept, settings) };
}
