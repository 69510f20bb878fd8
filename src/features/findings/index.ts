import { decimal } from "../../common/text";
import type { Settings } from "../../method/settings";
import { known, sum } from "../../method/statistics";
import type { Run } from "../../runs/run";
import { surveyOf } from "../table/survey";
import type { Basis, Finding } from "./finding";
import { RUN_DETECTORS } from "./in-run";
import { findingsInTraces } from "./in-traces";

export interface Findings {
  basis: Basis;
  /** All that the bonus adds to the run's advantages, or else the sum of its bonuses. */
  total: number;
  /** `share` is the effect over the total, and null if that is 0. */
  findings: (Finding & { share: number | null })[];
}

export function describeEffects({ basis, total }: Findings): string {
  const [changed, whole] =
    basis === "advantage"
      ? ["the shaped advantage", "all that the bonus adds"]
      : ["the bonus", "the sum of all bonuses"];
  const shares = ` The percentage compares it with ${whole}, which is ${decimal(total)}. Effects can overlap.`;
  return `Each effect is a total change of ${changed}.${total > 0 ? shares : ""}`;
}

/** What deserves a look in a whole run, the largest effect first. */
export function findingsOf(run: Run, settings: Settings): Findings {
  const groups = run.groups.map((group) => ({ ...surveyOf(run, group, settings), members: group.members }));
  const shapes = groups.some(({ traces }) => traces.length > 1 && traces.some(({ gain }) => gain !== null));
  const basis = shapes ? "advantage" : "bonus";
  const largestFirst = (a: { effect: number }, b: { effect: number }): number => b.effect - a.effect;
  const findings = [
    ...findingsInTraces(run, settings, basis),
    ...known(RUN_DETECTORS.map((detect) => detect(groups, basis))),
  ];
  const total = sum(groups.flatMap(({ traces }) => traces.map(({ gain, bonus }) => (shapes ? gain : bonus) ?? 0)));
  return {
    basis,
    total,
    findings: findings
      .map((one) => ({ ...one, share: total > 0 ? one.effect / total : null, cases: one.cases.toSorted(largestFirst) }))
      .sort(largestFirst),
  };
}
