// Where "right" came from, for every view that gives a pass@k.
import { remedy, worded, type Host } from "../../common/remedies";
import { compact, excerpt } from "../../common/text";
import type { RightRule } from "./right-rule";

const TO_SETTLE = [
  "To settle it, log a “correct” field, grade the traces against their expected answers, or set the lowest reward that is right (",
  remedy("option", "correctAt", "--correct-at"),
  ").",
];

function conditionOf({ source, from = 1, part = "" }: RightRule): string {
  return {
    "correct-at": `its reward is at least ${compact(from)}, the threshold that you set`,
    verdict: "the file's own verdict says so",
    part: `its “${excerpt(part, 40)}” is ${compact(from)}`,
    reward: "its reward is 1",
    grader: "our grader finds the expected answer in it",
    unknown: "",
  }[source];
}

export function describeRightRule(rule: RightRule, host: Host, subject = "A trace"): string {
  const { source, keepsVerdicts } = rule;
  if (source === "unknown") {
    return keepsVerdicts
      ? `${subject} is known to be right or wrong only where the file has a verdict on it.`
      : `The rewards do not show whether ${subject.replace(/^A/, "a")} is right, so there is no pass@k. ${worded(TO_SETTLE, host)}`;
  }
  const opening = keepsVerdicts && source !== "verdict" ? `${subject} with no verdict in the file` : subject;
  return `${opening} counts as right if ${conditionOf(rule)}.`;
}

/** For the two sides of a comparison. */
export function describeRightRules(
  rules: readonly RightRule[],
  labels: readonly string[],
  host: Host = "editor",
): string {
  const [first, second] = rules.map((rule) => describeRightRule(rule, host, "A trace of either run"));
  if (first === second) return first!;
  const each = rules.map((rule, side) => describeRightRule(rule, host, `A trace of ${labels[side]}`)).join(" ");
  const [a, b] = rules.map(({ source }) => source);
  return a === b || a === "unknown" || b === "unknown"
    ? each
    : `${each} No one rule can judge both runs, so a difference in pass@k may come from the rules.`;
}

export function rightRuleAsJson({ source, from, part, keepsVerdicts }: RightRule): object {
  return { source, part: part ?? null, at_least: from ?? null, keeps_verdicts: keepsVerdicts };
}
