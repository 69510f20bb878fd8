import { filterTokens, packCounts, topRuns, type Filtered, type Measurement, type TokenRange } from "./filters";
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
  const counts = packCounts(inverseCounts);
  const keptCounts: number[] = [];
  for (let token = 0; token < counts.length; token++) {
    if (isKept(token) && counts[token]! >= 0) keptCounts.push(counts[token]!);
  }
  return earningsFrom(keptCounts, length, settings);
}

function earningsFrom(keptCounts: number[], length: number, settings: Settings): Earnings {
  const keptSum = sumOfCounts(keptCounts, settings);
  return { keptCounts, length, keptSum, bonus: bonusOfSum(keptSum, keptCounts.length, length, settings) };
}

export function sumOfCounts(counts: readonly number[], { ablation }: Settings): number {
  return sum(ablation === "cumulative-std" ? counts.map(Math.sqrt) : counts);
}

export function bonusOfSum(keptSum: number, kept: number, length: number, settings: Settings): number {
  const average = kept === 0 ? 0 : Math.max(0, keptSum) / (settings.length === "kept" ? kept : length);
  return settings.ablation === "cumulative-std" ? average : Math.sqrt(average);
}

export function traceBonus(measurement: Measurement, settings: Settings, absent?: TokenRange): TraceBonus {
  const filtered = filterTokens(measurement, settings, absent);
  const isKept = (token: number): boolean => filtered.decisions[token] === "kept";
  return { ...filtered, ...earningsOf(measurement, filtered.length, isKept, settings) };
}

/** What tokens with these u would earn, where 1 in `isNoise` marks those that the noise filter drops. */
export function earningsWith(counts: Float64Array, isNoise: Uint8Array, settings: Settings): Earnings {
  const { runLengths, length } = topRuns(counts, settings.top);
  const keptCounts: number[] = [];
  for (let token = 0; token < counts.length; token++) {
    if (runLengths[token]! >= settings.minRun && isNoise[token] === 0) keptCounts.push(counts[token]!);
  }
  return earningsFrom(keptCounts, length, settings);
}
