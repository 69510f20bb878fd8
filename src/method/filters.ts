import { workSpace } from "../common/work-space";
import { activeNoiseKinds, markNoise, markRules, type NoiseKind, type NoiseMarks } from "./noise/marks";
import { rememberLast } from "./remember";
import type { Settings } from "./settings";
import { valueAtPlace } from "./statistics";

export type Decision = "kept" | "percentile" | "coherence" | NoiseKind | "masked";

/** A response as the head measured it. A masked token has a null inverse count. */
export interface Measurement {
  prompt: string;
  tokens: readonly string[];
  inverseCounts: readonly (number | null)[];
  /** From a head with two halves of visits or coins: the share of each token's count that is from the first. */
  firstHalf?: readonly (number | null)[] | undefined;
  /** The halves are of coins, and the count is 1 / u. */
  halvesOfCoins?: boolean;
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
  /** The lowest u that it keeps; null where it keeps none. */
  threshold: number | null;
  /** The length of the run of top tokens that each token is in; 0 outside the top. */
  runLengths: Int32Array;
  noise: NoiseMarks;
}

export function percentileBudget(top: number, length: number): number {
  // 0.07 × 100 is 7.000000000000001 in floating point.
  return Math.ceil(Number((top * length).toPrecision(14)));
}

/** Below every u. */
export const MASKED = -1;

/** In the form that is quickest to walk. */
export const packCounts = rememberLast((inverseCounts: readonly (number | null)[]): Float64Array => {
  const packed = new Float64Array(inverseCounts.length);
  for (let token = 0; token < packed.length; token++) packed[token] = inverseCounts[token] ?? MASKED;
  return packed;
});

const withMasked = rememberLast((measurement: Measurement, masked: readonly unknown[]): Measurement => ({
  ...measurement,
  inverseCounts: measurement.inverseCounts.map((u, token) => (masked[token] ? null : u)),
}));

/** With no u for the tokens that a rule of the user's masks. */
export function underRules(measurement: Measurement, { rules }: Settings): Measurement {
  const { mask } = markRules(measurement.tokens, rules);
  return mask ? withMasked(measurement, mask) : measurement;
}

const countsToReorder = workSpace(Float64Array);

/** The percentile filter, and the runs that it leaves. Ties go to the earlier token. */
export function topRuns(counts: Float64Array, top: number): Omit<Filtered, "decisions" | "noise"> {
  let length = 0;
  for (let token = 0; token < counts.length; token++) if (counts[token]! >= 0) length++;
  const budget = percentileBudget(top, length);
  const runLengths = new Int32Array(counts.length);
  if (budget === 0) return { length, budget, threshold: null, runLengths };

  const unordered = countsToReorder(counts.length);
  unordered.set(counts);
  const threshold = valueAtPlace(unordered, counts.length - budget);
  let placesForTies = budget;
  for (let token = 0; token < counts.length; token++) placesForTies -= Number(counts[token]! > threshold);
  for (let token = 0, start = 0; token <= counts.length; token++) {
    const u = token < counts.length ? counts[token]! : MASKED;
    if (u > threshold || (u === threshold && placesForTies-- > 0)) continue;
    for (let member = start; member < token; member++) runLengths[member] = token - start;
    start = token + 1;
  }
  return { length, budget, threshold, runLengths };
}

/** Gives each token the first filter that drops it, or `kept`. Tokens in `absent` are treated as masked. */
export function filterTokens(measurement: Measurement, settings: Settings, absent?: TokenRange): Filtered {
  const { prompt, tokens, inverseCounts } = underRules(measurement, settings);
  const whole = packCounts(inverseCounts);
  const counts = absent ? whole.slice().fill(MASKED, absent.start, absent.end) : whole;
  const top = topRuns(counts, settings.top);
  const noise = markNoise(tokens, prompt, settings);
  const decisions = new Array<Decision>(tokens.length);
  for (let token = 0; token < tokens.length; token++) {
    const run = top.runLengths[token]!;
    if (run === 0) decisions[token] = counts[token]! < 0 ? "masked" : "percentile";
    else decisions[token] = run < settings.minRun ? "coherence" : "kept";
  }
  for (const kind of activeNoiseKinds(settings)) {
    const marks = noise[kind];
    for (let token = 0; token < marks.length; token++) {
      if (marks[token] !== undefined && decisions[token] === "kept") decisions[token] = kind;
    }
  }
  return { ...top, decisions, noise };
}

/** A token's place by u among those that are not masked, from 0 for the highest. */
export function rankOfToken({ inverseCounts }: Measurement, { decisions }: Filtered, token: number): number {
  const own = inverseCounts[token]!;
  const isAhead = (u: number, other: number): boolean => u > own || (u === own && other < token);
  return inverseCounts.filter((u, other) => decisions[other] !== "masked" && isAhead(u!, other)).length;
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
