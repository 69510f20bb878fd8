import { earningsWith } from "../../method/bonus";
import { packCounts, underRules, type Measurement } from "../../method/filters";
import { activeNoiseKinds, markedByAny } from "../../method/noise/marks";
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import { known, mean, meanOfKnown, standardDeviation, sum } from "../../method/statistics";
import { isScored, type GroupAnalysis, type ScoredTrace } from "../../runs/analysis";
import { coinLuck, flatBonus } from "./flat-trace";

const REFLIPS = 32;
const SAMPLE = { stretches: 32, tokens: 64 };
const FALSE_ALARMS = 0.05;

const drawsByCoins = new Map<number, Float64Array>();

/** Every trace gets the same draws, so they are made once. */
function luckOfCoins(coins: number): Float64Array {
  const length = REFLIPS * SAMPLE.stretches * SAMPLE.tokens;
  if (!drawsByCoins.has(coins)) drawsByCoins.set(coins, Float64Array.from({ length }, coinLuck(coins)));
  return drawsByCoins.get(coins)!;
}

/** All of a short trace's tokens; of a long one's, stretches spread evenly over it. */
function sampleTokens(count: number): number[] {
  const size = Math.min(count, SAMPLE.stretches * SAMPLE.tokens);
  const stride = count === size ? SAMPLE.tokens : count / SAMPLE.stretches;
  return Array.from(
    { length: size },
    (_, index) => Math.floor(Math.floor(index / SAMPLE.tokens) * stride) + (index % SAMPLE.tokens),
  );
}

/** The part of the variance of these u that the coins alone cause. */
export function varianceFromCoins(counts: readonly number[], coins: number): number {
  return (mean(counts.map((u) => u * u)) * 2) / (coins + 2);
}

/**
 * A sample of the trace as other coins would have measured it: u times χ²(d) / d. The measured u holds one round of
 * that noise already, so it is first pulled towards its mean by the share of its variance that the coins explain.
 */
const reflip = rememberLast((measurement: Measurement, coins: number) => {
  const counts = known(measurement.inverseCounts);
  const centre = mean(counts);
  const variance = standardDeviation(counts, "population") ** 2;
  const fromCoins = varianceFromCoins(counts, coins);
  const signal = Math.sqrt(Math.max(0, 1 - fromCoins / variance)) || 0;
  const packed = packCounts(measurement.inverseCounts);
  const sample = sampleTokens(packed.length);
  const luck = luckOfCoins(coins);
  let drawn = 0;
  const flips = Array.from({ length: REFLIPS }, () => {
    const flipped = new Float64Array(sample.length);
    for (let at = 0; at < sample.length; at++) {
      const u = packed[sample[at]!]!;
      flipped[at] = u < 0 ? u : (centre + signal * (u - centre)) * luck[drawn++]!;
    }
    return flipped;
  });
  return { sample, flips };
});

/** The standard deviation of a B over new flips of the coins. */
export function sigmaOfBonus(
  { measurement, scored }: Pick<ScoredTrace, "measurement" | "scored">,
  coins: number,
  settings: Settings,
): number {
  const { sample, flips } = reflip(underRules(measurement, settings), coins);
  // Noise is taken from the whole trace: a sample would cut through its fences and loops.
  const marked = markedByAny(scored.noise, activeNoiseKinds(settings), measurement.tokens.length);
  const isNoise = Uint8Array.from(sample, (token) => marked[token]!);
  const earnings = flips.map((flipped) => earningsWith(flipped, isNoise, settings));
  return (
    standardDeviation(
      earnings.map(({ bonus }) => bonus),
      "sample",
    ) * Math.sqrt(earnings[0]!.length / scored.length)
  );
}

/** Close to the normal quantile that the largest of `size` draws exceeds with the chance FALSE_ALARMS. */
function luckiestOf(size: number): number {
  return Math.sqrt(2 * Math.log(size / FALSE_ALARMS)) - 0.7;
}

const meanCount = rememberLast(({ inverseCounts }: Measurement) => meanOfKnown(inverseCounts) ?? 0);

/** Among equal traces, the luckiest of the group stays this close to μ about 19 times in 20. */
export function marginFromCoins(trace: ScoredTrace, group: GroupAnalysis, coins: number, sigma: number): number {
  const { bonusSpread, settings } = group;
  const others = group.traces.filter(isScored).filter((other) => other !== trace);
  // The others, had they been this trace's equals in all but length: they make μ noisy, and short ones pull it down.
  const size = others.length + 1;
  const scale = Math.sqrt(meanCount(trace.measurement));
  const own = flatBonus(trace.scored.length, coins, settings);
  const equals = others.map(({ scored }) => flatBonus(scored.length, coins, settings));
  const headStart = (scale * sum(equals.map((equal) => own.mean - equal.mean))) / size;
  const spread = Math.hypot(sigma * others.length, ...equals.map((equal) => scale * equal.sigma)) / size;

  const lead = trace.scored.bonus - bonusSpread!.mean;
  return luckiestOf(size) * spread + Math.max(0, Math.sign(lead) * headStart);
}
