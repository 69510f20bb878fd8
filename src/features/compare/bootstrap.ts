import { quantileSorted, rollup } from "d3-array";
import { randomLcg } from "d3-random";
import jStat from "jstat";
import { largestOf, sum } from "../../method/statistics";

const RESAMPLES = 2000;
const Z = 1.96;
/** With fewer, even differences that all point one way come about by chance more than once in 20. */
export const FEWEST_DIFFERING = 6;
const ROUNDING = 1e-12;

export interface Difference {
  /** The second run's figure less the first's. */
  value: number;
  /** 95%. Null for a single prompt. */
  interval: [low: number, high: number] | null;
  prompts: number;
  /** For this figure taken alone. */
  within_noise: boolean;
  /** It is beyond noise even allowing for the number of figures that are compared. */
  stands_out: boolean;
}

export interface PairedDifference {
  prompt: string;
  difference: number;
}

/** Student's t over the normal quantile. A plain bootstrap of a few prompts gives intervals that are too narrow. */
function widening(prompts: number): number {
  const freedom = prompts - 1;
  return (jStat.studentt.inv(0.975, freedom) / Z) * Math.sqrt(prompts / freedom);
}

/** The mean of paired differences. Whole prompts are resampled, since one prompt's pairs are not independent. */
export function meanDifference(
  pairs: readonly PairedDifference[],
  seed: number,
  largest = Infinity,
): Omit<Difference, "stands_out"> {
  const byPrompt = rollup(
    pairs,
    (same) => ({ total: sum(same.map(({ difference }) => difference)), count: same.length }),
    ({ prompt }) => prompt,
  );
  const clusters = [...byPrompt.values()];
  const prompts = clusters.length;
  const value = sum(clusters.map(({ total }) => total)) / pairs.length;
  if (prompts < 2) return { value, interval: null, prompts, within_noise: true };

  const random = randomLcg(seed);
  const means = Array.from({ length: RESAMPLES }, () => {
    let [total, count] = [0, 0];
    for (let draw = 0; draw < prompts; draw++) {
      const cluster = clusters[Math.floor(random() * prompts)]!;
      total += cluster.total;
      count += cluster.count;
    }
    return total / count;
  }).sort((a, b) => a - b);
  const end = (share: number): number => value + widening(prompts) * (quantileSorted(means, share)! - value);
  const [low, high] = [Math.max(-largest, end(0.025)), Math.min(largest, end(0.975))];
  const differing = clusters.filter(({ total }) => Math.abs(total) > ROUNDING).length;
  return { value, interval: [low, high], prompts, within_noise: differing < FEWEST_DIFFERING || low * high <= 0 };
}

/**
 * Which of several figures differ by more than the largest chance difference among them all. Were the runs alike, each
 * prompt's two sides could be exchanged. Doing so for all figures at once allows for how they move together.
 */
export function standingOut(figures: readonly (readonly PairedDifference[])[], seed: number): boolean[] {
  const prompts = [...new Set(figures.flatMap((pairs) => pairs.map(({ prompt }) => prompt)))];
  const totals = figures.map((pairs) => {
    const byPrompt = rollup(
      pairs,
      (same) => sum(same.map(({ difference }) => difference)),
      ({ prompt }) => prompt,
    );
    const own = prompts.map((prompt) => byPrompt.get(prompt) ?? 0);
    const length = Math.sqrt(sum(own.map((total) => total * total)));
    return own.map((total) => (length > ROUNDING ? total / length : 0));
  });
  const random = randomLcg(seed);
  const byChance = Array.from({ length: RESAMPLES }, () => {
    const signs = prompts.map(() => (random() < 0.5 ? -1 : 1));
    return largestOf(totals.map((own) => Math.abs(own.reduce((total, value, at) => total + value * signs[at]!, 0))));
  });
  return totals.map((own) => {
    const observed = Math.abs(sum(own)) - ROUNDING;
    return byChance.filter((largest) => largest >= observed).length <= 0.05 * RESAMPLES;
  });
}
