import { rollup } from "d3-array";
import { allEqual, known, sum } from "../../method/statistics";

const FEWEST_GROUPS = 12;
/** With this many expected, none would turn up by chance about once in 20. */
const FEWEST_EXPECTED = 3;

export interface FilterEvidence {
  equalRewards: boolean | null;
  /** The chance that another group drawn from these rewards would have them all equal. */
  chanceOfEqual: number;
  /** How many traces are right, of how many that are known to be right or wrong. */
  right: number;
  labelled: number;
}

export function rewardEvidence(
  all: readonly (number | null)[],
): Pick<FilterEvidence, "equalRewards" | "chanceOfEqual"> {
  const rewards = known(all);
  const shares = rollup(
    rewards,
    (same) => same.length / rewards.length,
    (reward) => reward,
  );
  return {
    equalRewards: rewards.length > 1 ? allEqual(rewards) : null,
    chanceOfEqual: sum([...shares.values()].map((share) => share ** rewards.length)),
  };
}

export function countRight(traces: readonly { right: boolean | null }[]): Pick<FilterEvidence, "right" | "labelled"> {
  const labels = known(traces.map(({ right }) => right));
  return { right: labels.filter(Boolean).length, labelled: labels.length };
}

export function evidenceIn(traces: readonly { reward: number | null; right: boolean | null }[]): FilterEvidence {
  return { ...rewardEvidence(traces.map(({ reward }) => reward)), ...countRight(traces) };
}

/** The figures that a filter on equal rewards bends, by their keys in JSON. */
export const isBentByFilter = (key: string): boolean =>
  /^(?:pass@|mean_reward|no_variance_share|distinct_answers|converged_share|stuck_share)/.test(key);

export function describeFiltered(subject: string): string {
  return (
    `${subject} looks filtered: groups with equal rewards are missing, though its other groups suggest that there should be several. ` +
    "DAPO drops such groups before verl writes a step, so pass@k reads too high and a prompt that has collapsed is simply missing. " +
    "verl's validation dumps (trainer.validation_data_dir) are not filtered: use those to judge a collapse."
  );
}

/** For the groups of training steps. DAPO filters either on the reward or on whether an answer is right. */
export function looksFiltered(groups: readonly FilterEvidence[]): boolean {
  const isMissing = (
    some: readonly FilterEvidence[],
    isUniform: (one: FilterEvidence) => unknown,
    chance: (one: FilterEvidence) => number,
  ): boolean => some.length >= FEWEST_GROUPS && !some.some(isUniform) && sum(some.map(chance)) >= FEWEST_EXPECTED;
  return (
    isMissing(
      groups.filter(({ equalRewards }) => equalRewards !== null),
      (one) => one.equalRewards,
      (one) => one.chanceOfEqual,
    ) ||
    isMissing(
      groups.filter(({ labelled }) => labelled > 1),
      ({ right, labelled }) => right === 0 || right === labelled,
      ({ right, labelled }) => (right / labelled) ** labelled + (1 - right / labelled) ** labelled,
    )
  );
}
