import { rememberLast } from "../../merci/remember";
import type { Settings } from "../../merci/settings";
import { known } from "../../merci/statistics";
import { analyseRun } from "../../runs/analysis";
import type { Run } from "../../runs/run";
import type { Basis, Finding } from "./finding";
import { RUN_DETECTORS } from "./in-run";
import { TRACE_DETECTORS } from "./in-traces";

export const BASIS_NAMES: Record<Basis, string> = { advantage: "the shaped advantage", bonus: "B" };

/** What deserves a look in a whole run, the largest effect first. */
export const findingsOf = rememberLast((run: Run, settings: Settings): { basis: Basis; findings: Finding[] } => {
  const groups = analyseRun(run, settings);
  const shapes = groups.some(({ traces }) => traces.length > 1 && traces.some(({ shaping }) => shaping));
  const basis = shapes ? "advantage" : "bonus";
  const largestFirst = (a: { effect: number }, b: { effect: number }): number => b.effect - a.effect;
  const findings = known([...TRACE_DETECTORS, ...RUN_DETECTORS].map((detect) => detect(groups, basis)));
  return {
    basis,
    findings: findings.map((one) => ({ ...one, cases: one.cases.toSorted(largestFirst) })).sort(largestFirst),
  };
});
