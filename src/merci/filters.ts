import { markNoise, NOISE_KINDS, type NoiseKind, type NoiseMarks } from "./noise/marks";
import type { Settings } from "./settings";

export type Decision = "kept" | "percentile" | "coherence" | NoiseKind | "masked";

/** A response as the head measured it. A masked token has a null inverse count. */
export interface Measurement {
  prompt: string;
  tokens: readonly string[];
  inverseCounts: readonly (number | null)[];
}

export interface Filtered {
  decisions: Decision[];
  /** The number of tokens that are not masked. */
  length: number;
  /** How many tokens the percentile filter keeps. */
  budget: number;
  /** Each token's place by u, from 0 for the highest; -1 where masked. */
  ranks: number[];
  /** The length of the run of top tokens that each token is in; 0 outside the top. */
  runLengths: number[];
  noise: NoiseMarks;
}

export function percentileBudget(top: number, length: number): number {
  // 0.07 × 100 is 7.000000000000001 in floating point.
  return Math.ceil(Number((top * length).toPrecision(14)));
}

function rankTokens(inverseCounts: readonly (number | null)[]): { ranks: number[]; length: number } {
  const order = inverseCounts
    .map((_, index) => index)
    .filter((index) => inverseCounts[index] !== null)
    .sort((a, b) => inverseCounts[b]! - inverseCounts[a]! || a - b);
  const ranks = inverseCounts.map(() => -1);
  order.forEach((index, rank) => (ranks[index] = rank));
  return { ranks, length: order.length };
}

function measureRuns(inTop: readonly boolean[]): number[] {
  const lengths = inTop.map(() => 0);
  let start = 0;
  for (let index = 0; index <= inTop.length; index++) {
    if (inTop[index]) continue;
    lengths.fill(index - start, start, index);
    start = index + 1;
  }
  return lengths;
}

/** Gives each token the first filter that drops it, or `kept`. */
export function filterTokens({ prompt, tokens, inverseCounts }: Measurement, settings: Settings): Filtered {
  const { ranks, length } = rankTokens(inverseCounts);
  const budget = percentileBudget(settings.top, length);
  const runLengths = measureRuns(ranks.map((rank) => rank >= 0 && rank < budget));
  const noise = markNoise(tokens, prompt, settings);
  const decisions = ranks.map((rank, index): Decision => {
    if (rank < 0) return "masked";
    if (rank >= budget) return "percentile";
    if (runLengths[index]! < settings.minRun) return "coherence";
    if (!settings.noiseFilter) return "kept";
    return NOISE_KINDS.find((kind) => noise[kind][index]) ?? "kept";
  });
  return { decisions, length, budget, ranks, runLengths, noise };
}
