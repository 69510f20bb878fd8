/** For a head with no coins, luck is in which visits it happened to get. Two halves of them show how much that is. */
import { traceBonus } from "../../merci/bonus";
import type { Measurement } from "../../merci/filters";
import { rememberLast } from "../../merci/remember";
import type { Settings } from "../../merci/settings";
import { known, mean, standardDeviation } from "../../merci/statistics";

/** Each token's u from one half of the visits, counted twice. */
function fromHalf({ inverseCounts, firstHalf }: Measurement, half: 0 | 1): (number | null)[] {
  return inverseCounts.map((u, token) => {
    const share = Math.abs(half - (firstHalf![token] ?? 0.5));
    return u && 1 / (1 + 2 * share * (1 / u - 1));
  });
}

export const bonusesOfHalves = rememberLast((measurement: Measurement, settings: Settings) =>
  ([0, 1] as const).map(
    (half) => traceBonus({ ...measurement, inverseCounts: fromHalf(measurement, half) }, settings).bonus,
  ),
);

/**
 * The standard deviation of a B against its group's, over other samples of as many visits. One trace gives only one
 * difference, so the group's are pooled. What moves them all alike changes no order, and is left out.
 */
export function sigmaFromHalves(group: readonly Measurement[], settings: Settings): number {
  const gaps = group.map((one) => bonusesOfHalves(one, settings)).map(([first, second]) => (first! - second!) / 2);
  return gaps.length > 1 ? standardDeviation(gaps, "sample") : Math.abs(gaps[0]!);
}

/** The mean variance of a token's u, over other samples of as many visits. */
export function varianceFromHalves(measurement: Measurement): number {
  const [first, second] = [known(fromHalf(measurement, 0)), known(fromHalf(measurement, 1))];
  return mean(first.map((u, token) => ((u - second[token]!) / 2) ** 2));
}
