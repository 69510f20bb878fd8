/** Whether our grader's verdicts explain a run's rewards. If so, it asks of an answer what the trainer's grader did. */
import { median } from "d3-array";
import { sum } from "../../method/statistics";

export interface Graded {
  reward: number;
  isRight: boolean;
}

/** Of pairs of a right and a wrong trace: how many it takes, and the share of unequal rewards that favour the right one. */
const FEWEST_PAIRS = 3;
const AGREEING = 0.85;
/** Many wrong traces that are paid like right ones are of a task that our grader cannot judge, such as code. */
const MOST_OVERPAID = 0.15;

function sidesOf(traces: readonly Graded[]): [right: number[], wrong: number[]] {
  const rewardsWhere = (isRight: boolean): number[] =>
    traces.filter((one) => one.isRight === isRight).map(({ reward }) => reward);
  return [rewardsWhere(true), rewardsWhere(false)];
}

function countPairs(groups: readonly (readonly Graded[])[]): { all: number; higher: number; lower: number } {
  const counts = { all: 0, higher: 0, lower: 0 };
  for (const [right, wrong] of groups.map(sidesOf)) {
    counts.all += right.length * wrong.length;
    counts.higher += sum(right.map((own) => wrong.filter((other) => own > other).length));
    counts.lower += sum(right.map((own) => wrong.filter((other) => own < other).length));
  }
  return counts;
}

export function explainsRewards(groups: readonly (readonly Graded[])[]): boolean {
  const [right, wrong] = sidesOf(groups.flat());
  // Answers do not all match the expected ones by chance.
  if (right.length === 0 || wrong.length === 0) return right.length > 0;
  const within = countPairs(groups);
  // Groups of one trace, or of one verdict each, can only be set against each other.
  const { all, higher, lower } = within.all >= FEWEST_PAIRS ? within : countPairs([groups.flat()]);
  const [usualRight, usualWrong] = [median(right)!, median(wrong)!];
  const overpaid = wrong.filter((reward) => reward >= usualRight && reward > usualWrong).length;
  return (
    all >= FEWEST_PAIRS &&
    2 * higher >= all &&
    higher >= AGREEING * (higher + lower) &&
    overpaid <= MOST_OVERPAID * (right.length + wrong.length)
  );
}
