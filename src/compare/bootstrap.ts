import { quantileSorted, rollup } from "d3-array";
import { randomLcg } from "d3-random";
import { sum } from "../merci/statistics";

const RESAMPLES = 2000;
const Z = 1.96;
/** With fewer, even differences that all point one way come about by chance more than once in 20. */
const FEWEST_DIFFERING = 6;
const ROUNDING = 1e-12;

export interface Difference {
  /** The second run's figure less the first's. */
  value: number;
  /** 95%. Null for a single prompt. */
  interval: [low: number, high: number] | null;
  prompts: number;
  within_noise: boolean;
}

/** Student's t over the normal quantile. A plain bootstrap of a few prompts gives intervals that are too narrow. */
function widening(prompts: number): number {
  const freedom = prompts - 1;
  const t = freedom === 1 ? 12.71 : Z + 2.372 / freedom + 2.823 / freedom ** 2 + 3.3 / freedom ** 3;
  return (t / Z) * Math.sqrt(prompts / freedom);
}

/** The mean of paired differences. Whole prompts are resampled, since one prompt's pairs are not independent. */
export function meanDifference(pairs: readonly { prompt: string; difference: number }[], seed: number): Difference {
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
  const [low, high] = [end(0.025), end(0.975)];
  const differing = clusters.filter(({ total }) => Math.abs(total) > ROUNDING).length;
  return { value, interval: [low, high], prompts, within_noise: differing < FEWEST_DIFFERING || low * high <= 0 };
}
