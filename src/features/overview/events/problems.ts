/** Whether an event is a problem. Healthy training also changes length and habits, so a change alone is none. */
import { meanIn, type Change, type Course, type StepRange } from "./course";
import type { Move, RunEvent } from "./run-event";
import { NEXT_TO_NO_REASONING, type OfTrace } from "./measures";
import type { Norms } from "./norms";

interface Evidence {
  course: Course;
  norms: Norms;
  isFiltered: boolean;
}

/** In steps. */
const [TOGETHER, CLOSE] = [3, 5];
/** A healthy policy that thinks longer is cut off a little more often, and then breaks the format too. */
const LARGE_RISE = 0.25;
/** Of the range of the rewards. */
const REWARDED = 0.75;
const LEAST_COST = { ofRange: 0.04, ofReward: 0.2 };
/** How many times longer it was. Where no tag marks the reasoning, the shortening may be of anything. */
const REASONING_LOST = { tagged: 2, untagged: 3 };
/** A policy that is this good, or has gained this much, did not need the reasoning that it dropped. */
const [HIGH_ACCURACY, CLEAR_GAIN] = [0.8, 0.15];
/** A figure has held if it fell by less than this share of another's fall. */
const FALL_SHARED = 1 / 3;

/** Whether two changes happen at about the same time. */
export const areTogether = (a: Change, b: Change): boolean =>
  a.step <= b.settledAt + TOGETHER && b.step <= a.settledAt + TOGETHER;

/** How much of the reward's range a trace earned. */
const earned =
  ({ rewards }: Norms): OfTrace =>
  (rows, member) =>
    rewards && rewards[1] > rewards[0] && rows.rewards[member] !== null
      ? (rows.rewards[member]! - rewards[0]) / (rewards[1] - rewards[0])
      : null;

/** Whether the traces with the fault earn less than those without it did. Null where there is no reward to tell by. */
export function costsReward(
  { measure, before, after }: RunEvent,
  { course, norms }: Omit<Evidence, "isFiltered">,
): boolean | null {
  const of = earned(norms);
  const among = (range: StepRange | null, flag: number): number | null =>
    meanIn(course, range, (rows, member) => (measure!.of(rows, member) === flag ? of(rows, member) : null));
  const [without, withFault] = [among(before, 0), among(after, 1)];
  if (without === null || withFault === null) return null;
  return without - withFault >= Math.max(LEAST_COST.ofRange, LEAST_COST.ofReward * without);
}

type Moves = Pick<RunEvent, "reward" | "right">;

/** The reward's move as a share of its range, so that it compares with a move in the share of right answers. */
function rewardShares({ reward }: Moves, { rewards }: Norms): Move | null {
  if (!reward || !rewards) return null;
  const [low, high] = rewards;
  return reward.map((value) => (high > low ? (value - low) / (high - low) : 0)) as Move;
}

function hasLostReasoning(event: RunEvent, { norms }: Evidence): boolean {
  const [before, after] = event.figures;
  const ratio = norms.hasReasoning ? REASONING_LOST.tagged : REASONING_LOST.untagged;
  if (after > NEXT_TO_NO_REASONING || before! < ratio * after) return false;
  const success = event.right ?? rewardShares(event, norms);
  return !success || (success[1] < HIGH_ACCURACY && success[1] - success[0] < CLEAR_GAIN);
}

const held = (own: Move | null, falling: Move | null): boolean =>
  own !== null && falling !== null && own[0] - own[1] < FALL_SHARED * (falling[0] - falling[1]);

/** A length penalty or a stricter judge of style lowers the reward, and the answers are as right as they were. */
export const answersHeld = (moves: Moves, norms: Norms): boolean => held(moves.right, rewardShares(moves, norms));

export const rewardHeld = (moves: Moves, norms: Norms): boolean => held(rewardShares(moves, norms), moves.right);

/** Grids repeat themselves, and some tasks ask for many scripts. What most rewarded traces always did is the task's way. */
function isWayOfTask({ before, after, measure }: RunEvent, { course, norms }: Evidence): boolean {
  if (before || !measure) return false;
  const of = earned(norms);
  const share = meanIn(course, after, (rows, member) =>
    (of(rows, member) ?? 0) >= REWARDED ? measure.of(rows, member) : null,
  );
  return (share ?? 0) >= 0.5;
}

function isProblemByItself(event: RunEvent, evidence: Evidence): boolean {
  const [before, after] = event.figures;
  const isLarge = before !== null && after - before >= LARGE_RISE;
  switch (event.name) {
    case "garbled":
    case "looping":
    case "empty":
      return isLarge || (event.until === null && !isWayOfTask(event, evidence));
    case "right-unpaid":
    case "wrong-paid":
      return true;
    case "other-script":
      return isLarge && costsReward(event, evidence) === true;
    case "off-format":
    case "no-answer":
    case "cut-off":
      return isLarge && costsReward(event, evidence) !== false;
    case "shorter":
      return hasLostReasoning(event, evidence);
    // DAPO's filter drops the prompts that the policy has mastered, so its dumps show less success as it learns.
    case "right":
      return !evidence.isFiltered || event.kind === "reward-disagrees";
    case "reward":
      return !evidence.isFiltered && !answersHeld(event, evidence.norms);
    case "longer":
    case "reward-part":
      return false;
    case "reward-unrelated":
    case "diversity":
      return event.isProblem;
  }
}

/** A change that may be harmless is part of a failure if it begins with one. */
export function judgeProblems(events: readonly RunEvent[], evidence: Evidence): RunEvent[] {
  const problems = events.filter((event) => isProblemByItself(event, evidence));
  const isPartOf = ({ step }: Change, problem: Change): boolean =>
    problem.step - CLOSE <= step && step <= problem.settledAt + CLOSE;
  return events.map((event) => ({
    ...event,
    isProblem: problems.some((problem) => problem === event || (problem.before !== null && isPartOf(event, problem))),
  }));
}
