import { judgedTraces } from "../overview/group-summary";
import type { RightRule } from "../../runs/outcome/right-rule";
import type { RunDigest } from "./digest";
import { both, type Both } from "./pairing";

/**
 * Two runs are judged in one way wherever that is possible. One trainer may log its verdicts while the other logs only a
 * penalised reward, and judged in two ways, the same answers would get two accuracies.
 */
export function sharedRules(sides: Both<RunDigest>): Both<RightRule> {
  const own = both((side) => sides[side].rightRule);
  const threshold = own.find(({ source }) => source === "correct-at");
  if (threshold && sides.every(({ hasRewards }) => hasRewards))
    return both(() => ({ ...threshold, keepsVerdicts: false }));
  const find = (side: 0 | 1, wanted: RightRule): RightRule | undefined =>
    sides[side].usableRules.find(({ source }) => source === wanted.source);
  const shared = sides[0].usableRules.find((rule) => find(1, rule));
  if (threshold) return own;
  if (shared) return both((side) => find(side, shared)!);
  // Where one run's rewards show that the grader suits the task, it can judge a run whose rewards have broken down.
  const grader = sides.flatMap(({ usableRules }) => usableRules).find(({ source }) => source === "grader");
  const isGradable = ({ groups }: RunDigest): boolean =>
    groups.every((group) => judgedTraces(group, grader!).some(({ right }) => right !== null));
  return grader && sides.every(isGradable) ? both(() => grader) : own;
}
