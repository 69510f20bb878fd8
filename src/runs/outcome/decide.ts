/** Decides where "right" comes from, once for a whole run. docs/method.md gives the order in words. */
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import type { Trace } from "../../rollouts/trace";
import { factsOfTrace } from "./facts";
import { explainsRewards, type Graded } from "./grader-check";
import { correctnessIn, rewardPartsOf } from "./reward-parts";
import { joinTallies, NO_REWARDS, SEEN, type RewardTally } from "./reward-tally";
import { BY_VERDICTS, ruleUnder, type RightRule } from "./right-rule";

interface TalliedGroup {
  members: readonly number[];
  rewards: RewardTally;
}

/** As much of a run as the decision needs. */
interface Readable {
  groups: readonly TalliedGroup[];
  load(group: TalliedGroup, options?: { inPassing?: boolean }): { traces: readonly { trace: Trace }[] };
}

/** The grader is checked on at most this many groups, spread over the run. */
const GROUPS_CHECKED = 200;
/** A part that is never more than this may be credit for coming close. */
const LEAST_FULL_MARKS = 0.5;

const tallyOf = rememberLast((groups: readonly TalliedGroup[]): RewardTally =>
  groups.reduce((tally, { rewards }) => joinTallies(tally, rewards), NO_REWARDS),
);

/** By a group's members, which stay the same list while its traces do. A growing run reads each group only once. */
const gradedGroups = new WeakMap<object, Graded[]>();

function gradedIn(run: Readable, group: TalliedGroup): Graded[] {
  if (!gradedGroups.has(group.members)) {
    const facts = run.load(group, { inPassing: true }).traces.map(({ trace }) => factsOfTrace(trace, "math"));
    gradedGroups.set(
      group.members,
      facts.flatMap(({ reward, matchesExpected: isRight }) =>
        reward === null || isRight === null ? [] : { reward, isRight },
      ),
    );
  }
  return gradedGroups.get(group.members)!;
}

function canBeGraded(run: Readable): boolean {
  const groups = run.groups.filter(({ rewards }) => rewards.seen & SEEN.expectedAnswer && rewards.count > 0);
  const stride = 2 ** Math.max(0, Math.ceil(Math.log2(groups.length / GROUPS_CHECKED)));
  return explainsRewards(groups.filter((_, at) => at % stride === 0).map((group) => gradedIn(run, group)));
}

/** A part with one positive value is all or nothing. One with several gives partial credit, up to 1. */
function byPart(run: Readable, { leastPart, mostPart }: RewardTally): Pick<RightRule, "from" | "part"> | null {
  const group = run.groups.find(({ rewards }) => rewards.seen & SEEN.correctnessPart);
  const from = leastPart === mostPart && mostPart >= LEAST_FULL_MARKS ? mostPart : 1;
  if (!group || mostPart > from) return null;
  const parts = run.load(group).traces.flatMap(({ trace }) => correctnessIn(rewardPartsOf(trace)) ?? []);
  return { from, part: parts[0]!.name };
}

/** A grader's marks may give partial credit beside its verdicts, and then too 1 is right and less is not. */
function isBinary({ count, seen }: RewardTally): boolean {
  const has = (bit: number): boolean => (seen & bit) !== 0;
  if (count > 0 && has(SEEN.verdict) && !has(SEEN.beyondMarks)) return true;
  if (count === 0 || has(SEEN.otherReward) || (has(SEEN.zero) && has(SEEN.minusOne))) return false;
  return has(SEEN.beyondStyle);
}

/** The rules that could judge every trace of the run, the best first. The grader is checked only if it is reached. */
export function* usableRules(run: Readable): Generator<RightRule, void> {
  const tally = tallyOf(run.groups);
  if (tally.seen & SEEN.verdict && !(tally.seen & SEEN.noVerdict)) yield BY_VERDICTS;
  const part = byPart(run, tally);
  if (part) yield { source: "part", ...part, keepsVerdicts: false };
  if (isBinary(tally)) yield { source: "reward", keepsVerdicts: false };
  if (canBeGraded(run)) yield { source: "grader", keepsVerdicts: false };
}

export function decideRightRule(run: Readable): RightRule {
  const [best = { source: "unknown" as const }] = usableRules(run);
  return { ...best, keepsVerdicts: (tallyOf(run.groups).seen & SEEN.verdict) !== 0 };
}

/** It changes when a growing run's rule may have. The grader's check is taken to hold until the run has doubled. */
export function basisOfRule(groups: readonly TalliedGroup[], isBeingRead: boolean): string {
  const tally = tallyOf(groups);
  const { seen, leastPart, mostPart } = tally;
  const mayNeedGrader = seen & SEEN.expectedAnswer && seen & SEEN.noVerdict && !isBinary(tally);
  const size = mayNeedGrader ? [Math.floor(Math.log2(groups.length)), isBeingRead] : [];
  return [seen, leastPart, mostPart, ...size].join();
}

const under = rememberLast((rule: RightRule, correctAt: number | null) => ruleUnder(rule, { correctAt }));

/** The run's rule under the user's settings. It is the same object while both stay the same. */
export const rightRuleOf = (run: { rightRule(): RightRule }, { correctAt }: Settings): RightRule =>
  under(run.rightRule(), correctAt);
