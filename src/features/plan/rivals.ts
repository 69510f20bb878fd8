/** Other ways to reward exploration. Each gives what it would add to the advantages of one group. */
import { passOfGroup } from "../../method/correctness";
import { estimateAdvantages } from "../../method/estimators";
import type { Estimator } from "../../method/settings";
import { mean, sum } from "../../method/statistics";

/** λ is our choice: MERCI's default γ. */
export const RARITY_WEIGHT = 0.4;
const MAXRL_EPSILON = 1e-6;
const RANK_PENALTY = 0.25;
const ENTROPY_WEIGHT = 0.4;

/** `counts` says how often each trace's answer has been given to its prompt, and is null where it gives none. */
export function answerRarityGains(counts: readonly (number | null)[], right: readonly boolean[]): number[] {
  if (right.length < 2 || right.every(Boolean)) return right.map(() => 0);
  const rarities = counts.map((count) => (count === null ? 0 : 1 / Math.sqrt(count)));
  const total = sum(rarities);
  return rarities.map((own) => RARITY_WEIGHT * (own - (total - own) / (rarities.length - 1)));
}

/** Null for a group of fewer than k traces. */
export function passAtKGains(advantages: readonly number[], right: readonly boolean[], k: number): number[] | null {
  const rightCount = right.filter(Boolean).length;
  const pass = passOfGroup(rightCount, right.length, k);
  if (pass === null) return null;
  const sigma = Math.sqrt(pass * (1 - pass));
  const passOfOthers = passOfGroup(rightCount, right.length - 1, k - 1)!;
  return advantages.map((own, at) => (sigma === 0 ? 0 : ((right[at] ? 1 : passOfOthers) - pass) / sigma) - own);
}

export function maxRlGains(advantages: readonly number[], right: readonly boolean[]): number[] {
  const accuracy = mean(right.map(Number));
  return advantages.map((own, at) => (Number(right[at]) - accuracy) / (accuracy + MAXRL_EPSILON) - own);
}

/** A group that is all right is left alone, since standardising would blow its small differences up to full size. */
export function unlikelinessGains(
  meanLogProbs: readonly number[],
  right: readonly boolean[],
  estimator: Estimator,
): number[] {
  if (right.every(Boolean)) return right.map(() => 0);
  const rewards = right.map(Number);
  const ranks = meanLogProbs.map((own) => meanLogProbs.filter((other) => other < own).length);
  const lowered = rewards.map((reward, at) => reward * (1 - (RANK_PENALTY * ranks[at]!) / ranks.length));
  const before = estimateAdvantages(rewards, estimator);
  return estimateAdvantages(lowered, estimator).map((after, at) => after! - before[at]!);
}

/** The mean over a trace's tokens. */
export function entropyGain(advantage: number, entropies: Float32Array): number {
  let total = 0;
  for (const entropy of entropies) total += Math.min(ENTROPY_WEIGHT * entropy, Math.abs(advantage) / 2);
  return total / Math.max(1, entropies.length);
}
