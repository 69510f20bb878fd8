/** Whether a trace counts as right, under the rule that was decided for its run. Every figure reads that from here. */
import type { Settings } from "../../method/settings";
import type { TraceFacts } from "./facts";
import { correctnessIn } from "./reward-parts";

/** `verdict` is the file's own, `part` is of the reward, and `reward` is one that is plainly binary. */
export type RightSource = "correct-at" | "verdict" | "part" | "reward" | "grader" | "unknown";

export interface RightRule {
  source: RightSource;
  /** The lowest reward, or value of the part, that is right. */
  from?: number;
  part?: string;
  /** Some traces have a verdict in the file, which stands. `source` is for the others. */
  keepsVerdicts: boolean;
}

export const BY_VERDICTS: RightRule = { source: "verdict", keepsVerdicts: true };

/** As much of a trace's facts as any rule needs. Summaries hold it, since they are made before their run is known. */
export type Evidence = [
  verdict: boolean | null,
  reward: number | null,
  correctnessPart: number | null,
  matchesExpected: boolean | null,
];

export function evidenceOfTrace({ verdict, reward, parts, matchesExpected }: TraceFacts): Evidence {
  return [verdict, reward, correctnessIn(parts)?.value ?? null, matchesExpected];
}

export interface TraceOutcome {
  /** Null where that is unknown. */
  right: boolean | null;
  rightFrom: RightSource;
  /** It does not count as right, yet it gives the expected answer, as after a broken tag. It is no wrong answer. */
  isUnrewarded: boolean;
}

function rightBy({ source, from = 1 }: RightRule, [, reward, part, matchesExpected]: Evidence): boolean | null {
  if (source === "grader") return matchesExpected;
  const value = source === "part" ? part : source === "reward" || source === "correct-at" ? reward : null;
  return value === null ? null : value >= from;
}

export function outcomeOf(evidence: Evidence, rule: RightRule): TraceOutcome {
  const [verdict, , , matchesExpected] = evidence;
  const hasVerdict = rule.keepsVerdicts && verdict !== null;
  const right = hasVerdict ? verdict : rightBy(rule, evidence);
  const rightFrom = hasVerdict ? "verdict" : right === null ? "unknown" : rule.source;
  return { right, rightFrom, isUnrewarded: right === false && matchesExpected === true };
}

export const isWrong = ({ right, isUnrewarded }: TraceOutcome): boolean => right === false && !isUnrewarded;

/** For a tick or a cross. An unrewarded right answer gets neither. */
export const markOf = ({ right, isUnrewarded }: TraceOutcome): boolean | null => (isUnrewarded ? null : right);

/** The user's threshold comes first, for the traces that have no verdict. */
export function ruleUnder(rule: RightRule, { correctAt }: Pick<Settings, "correctAt">): RightRule {
  return correctAt === null || rule.source === "verdict"
    ? rule
    : { source: "correct-at", from: correctAt, keepsVerdicts: rule.keepsVerdicts };
}
