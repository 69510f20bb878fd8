import type { Settings } from "../../method/settings";
import { known } from "../../method/statistics";
import type { Run } from "../../runs/run";
import { surveyOf } from "../table/survey";
import type { Basis, Finding } from "./finding";
import { RUN_DETECTORS } from "./in-run";
import { findingsInTraces } from "./in-traces";

export const BASIS_NAMES: Record<Basis, string> = { advantage: "the shaped advantage", bonus: "the bonus" };

/** What deserves a look in a whole run, the largest effect first. */
export function findingsOf(run: Run, settings: Settings): { basis: Basis; findings: Finding[] } {
  const groups = run.groups.map((group) => ({ ...surveyOf(run, group, settings), members: group.members }));
  const shapes = groups.some(({ traces }) => traces.length > 1 && traces.some(({ gain }) => gain !== null));
  const basis = shapes ? "advantage" : "bonus";
  const largestFirst = (a: { effect: number }, b: { effect: number }): number => b.effect - a.effect;
  const findings = [
    ...findingsInTraces(run, settings, basis),
    ...known(RUN_DETECTORS.map((detect) => detect(groups, basis))),
  ];
  return {
    basis,
    findings: findings.map((one) => ({ ...one, cases: one.cases.toSorted(largestFirst) })).sort(largestFirst),
  };
}
