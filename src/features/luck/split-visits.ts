/** Luck is in which visits a head happened to get, or which coins. Two halves of them show how much that is. */
import { earningsWith } from "../../method/bonus";
import { packCounts, underRules, type Measurement } from "../../method/filters";
import { activeNoiseKinds, markedByAny, markNoise } from "../../method/noise/marks";
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import { mean, standardDeviation } from "../../method/statistics";

/** A normal draw stays below this 19 times in 20. */
const ONE_SIDED = 1.645;
const LEAST_SHARE = 0.0005;

/** Each token's u from one half, counted twice. */
function fromHalf({ inverseCounts, firstHalf, halvesOfCoins }: Measurement, half: 0 | 1): Float64Array {
  const offset = halvesOfCoins ? 0 : 1;
  const counts = packCounts(inverseCounts).slice();
  for (let token = 0; token < counts.length; token++) {
    const share = Math.abs(half - (firstHalf![token] ?? 0.5));
    // Shares are stored rounded, and with no offset a share of 0 would give an infinite u.
    const part = halvesOfCoins ? Math.max(LEAST_SHARE, share) : share;
    if (counts[token]! > 0) counts[token] = 1 / (offset + 2 * part * (1 / counts[token]! - offset));
  }
  return counts;
}

export const bonusesOfHalves = rememberLast((measurement: Measurement, settings: Settings) => {
  const { tokens, prompt } = measurement;
  const isNoise = markedByAny(markNoise(tokens, prompt, settings), activeNoiseKinds(settings), tokens.length);
  const counted = underRules(measurement, settings);
  return ([0, 1] as const).map((half) => earningsWith(fromHalf(counted, half), isNoise, settings).bonus);
});

/**
 * The standard deviation of a B against its group's, over other samples of as many visits. One trace gives only one
 * difference, so the group's are pooled. What moves them all alike changes no order, and is left out.
 */
export function sigmaFromHalves(bonuses: readonly (readonly number[])[]): number {
  const gaps = bonuses.map(([first, second]) => (first! - second!) / 2);
  return gaps.length > 1 ? standardDeviation(gaps, "sample") : Math.abs(gaps[0]!);
}

/** How far from the mean of `size` bonuses luck alone can put one. */
export function marginFromHalves(sigma: number, size: number): number {
  return ONE_SIDED * sigma * Math.sqrt(1 - 1 / size);
}

/** The mean variance of a token's u, over other samples of as many visits. */
export function varianceFromHalves(measurement: Measurement): number {
  const [first, second] = [fromHalf(measurement, 0), fromHalf(measurement, 1)];
  return mean([...first].flatMap((u, token) => (u < 0 ? [] : ((u - second[token]!) / 2) ** 2)));
}
