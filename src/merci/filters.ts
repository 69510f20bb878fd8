import { activeNoiseKinds, markNoise, markRules, type NoiseKind, type NoiseMarks } from "./noise/marks";
import { rememberLast } from "./remember";
import type { Settings } from "./settings";

export type Decision = "kept" | "percentile" | "coherence" | NoiseKind | "masked";

/** A response as the head measured it. A masked token has a null inverse count. */
export interface Measurement {
  prompt: string;
  tokens: readonly string[];
  inverseCounts: readonly (number | null)[];
  /** From a head that keeps its visits in two halves: the share of each token's count that is from the first. */
  firstHalf?: readonly (number | null)[] | undefined;
}

/** The tokens from `start` up to but not including `end`. */
export interface TokenRange {
  start: number;
  end: number;
}

export interface Filtered {
  decisions: Decision[];
  /** The number of tokens that are not masked. */
  length: number;
  /** How many tokens the percentile filter keeps. */
  budget: number;
  /** Each token's place by u, from 0 for the highest; -1 where masked. */
  ranks: Int32Array;
  /** The length of the run of top tokens that each token is in; 0 outside the top. */
  runLengths: Int32Array;
  noise: NoiseMarks;
}

export function percentileBudget(top: number, length: number): number {
  // 0.07 × 100 is 7.000000000000001 in floating point.
  return Math.ceil(Number((top * length).toPrecision(14)));
}

/** The tokens that are not masked, from the highest u down. Ties go to the earlier token. */
const orderByCount = rememberLast((inverseCounts: readonly (number | null)[]) =>
  Int32Array.from(
    inverseCounts
      .map((_, index) => index)
      .filter((index) => inverseCounts[index] !== null)
      .sort((a, b) => inverseCounts[b]! - inverseCounts[a]! || a - b),
  ),
);

const withMasked = rememberLast((measurement: Measurement, masked: readonly unknown[]): Measurement => ({
  ...measurement,
  inverseCounts: measurement.inverseCounts.map((u, token) => (masked[token] ? null : u)),
}));

/** With no u for the tokens that a rule of the user's masks. */
export function underRules(measurement: Measurement, { rules }: Settings): Measurement {
  const { mask } = markRules(measurement.tokens, rules);
  return mask ? withMasked(measurement, mask) : measurement;
}

function measureRuns(ranks: Int32Array, budget: number): Int32Array {
  const lengths = new Int32Array(ranks.length);
  let start = 0;
  for (let index = 0; index <= ranks.length; index++) {
    if (index < ranks.length && ranks[index]! >= 0 && ranks[index]! < budget) continue;
    for (let member = start; member < index; member++) lengths[member] = index - start;
    start = index + 1;
  }
  return lengths;
}

/** Gives each token the first filter that drops it, or `kept`. Tokens in `absent` are treated as masked. */
export function filterTokens(measurement: Measurement, settings: Settings, absent?: TokenRange): Filtered {
  const { prompt, tokens, inverseCounts } = underRules(measurement, settings);
  let order = orderByCount(inverseCounts);
  if (absent) order = order.filter((token) => token < absent.start || token >= absent.end);
  const ranks = new Int32Array(tokens.length).fill(-1);
  for (let rank = 0; rank < order.length; rank++) ranks[order[rank]!] = rank;

  const budget = percentileBudget(settings.top, order.length);
  const runLengths = measureRuns(ranks, budget);
  const noise = markNoise(tokens, prompt, settings);
  const kinds = activeNoiseKinds(settings);
  const decisions = tokens.map((_, index): Decision => {
    if (ranks[index]! < 0) return "masked";
    if (ranks[index]! >= budget) return "percentile";
    if (runLengths[index]! < settings.minRun) return "coherence";
    for (const kind of kinds) if (noise[kind][index]) return kind;
    return "kept";
  });
  return { decisions, length: order.length, budget, ranks, runLengths, noise };
}

/** The longest stretches of consecutive tokens that pass a test. */
export function stretchesWhere(count: number, test: (token: number) => unknown): TokenRange[] {
  const stretches: TokenRange[] = [];
  for (let token = 0; token < count; token++) {
    if (!test(token)) continue;
    const last = stretches.at(-1);
    if (last?.end === token) last.end++;
    else stretches.push({ start: token, end: token + 1 });
  }
  return stretches;
}
