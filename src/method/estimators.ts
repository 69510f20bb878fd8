import { ESTIMATORS, type Estimator } from "./settings";
import { allEqual, known, mean, standardDeviation } from "./statistics";

const EPSILON = { verl: 1e-6, trl: 1e-4 };

/** Trainers compute in fp32, and some round what they log. */
const LOGGED_TOLERANCE = 1e-3;

function advantageRule(rewards: readonly number[], estimator: Estimator): (reward: number) => number {
  // verl gives a group of one mean 0 and deviation 1.
  if (rewards.length === 1 && estimator === "verl") return (reward) => reward / (1 + EPSILON.verl);
  // Exactly 0: the mean of three 0.1s is not 0.1, and the slip would be divided by epsilon.
  if (allEqual(rewards)) return () => 0;
  const centre = mean(rewards);
  const scale = estimator === "dr-grpo" ? 1 : standardDeviation(rewards, "sample") + EPSILON[estimator];
  return (reward) => (reward - centre) / scale;
}

/** A trace with no reward has no advantage, and stays out of the group's statistics. */
export function estimateAdvantages(rewards: readonly (number | null)[], estimator: Estimator): (number | null)[] {
  const rule = advantageRule(known(rewards), estimator);
  return rewards.map((reward) => (reward === null ? null : rule(reward)));
}

/** Whether some estimator gives the logged advantages, wherever there is a reward to check one against. */
export function matchesAnEstimator(rewards: readonly (number | null)[], logged: readonly (number | null)[]): boolean {
  return ESTIMATORS.some((estimator) =>
    estimateAdvantages(rewards, estimator).every((estimate, index) => {
      const advantage = logged[index];
      return estimate === null || advantage == null || Math.abs(estimate - advantage) <= LOGGED_TOLERANCE;
    }),
  );
}
