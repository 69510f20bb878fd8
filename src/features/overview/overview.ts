import { group } from "d3-array";
import type { Settings } from "../../method/settings";
import { known, mostCommon, sum } from "../../method/statistics";
import { rightRuleOf } from "../../runs/outcome/decide";
import type { RightRule } from "../../runs/outcome/right-rule";
import { describePrompt } from "../../runs/prompt-list";
import type { Run } from "../../runs/run";
import { canBeFollowed, couldShowCollapse, findCollapses, type LastingCollapse } from "./collapse";
import { curvesOf, valueOver, type Curve } from "./curves";
import type { StepRange } from "./events/course";
import { normsOf, type Norms } from "./events/norms";
import { looksFiltered } from "./filtered-dumps";
import { groupSummaries, settle, type SummarisedGroup } from "./group-summary";
import { payOfRun, sharesByKind, type RunPay } from "./pay";
import { findRunCollapse, type RunCollapse } from "./run-collapse";

export interface StepFigures {
  step: number | null;
  groups: SummarisedGroup[];
  traces: number;
  /** By the curves' keys. */
  values: Record<string, number | null>;
  bonusByKind: number[] | null;
}

export interface PromptCourse {
  /** Its number in the run. */
  prompt: number;
  text: string;
  label: string;
  /** In the order of their steps. */
  visits: SummarisedGroup[];
  collapse: LastingCollapse | null;
  /** It has enough traces, with enough variety, for the test to find a collapse. */
  isTested: boolean;
  rightRule: RightRule;
}

/** A whole run at a glance. `overview`, its page and the report all show this. */
export interface Overview {
  name: string;
  groups: readonly SummarisedGroup[];
  rightRule: RightRule;
  norms: Norms;
  /** The usual size of a group. */
  k: number;
  curves: Curve[];
  steps: StepFigures[];
  prompts: PromptCourse[];
  /** How many prompts come up at enough steps for a collapse to show. */
  followed: number;
  collapse: RunCollapse | null;
  isFiltered: boolean;
  pay: RunPay | null;
}

const byStep = (a: number | null, b: number | null): number => (a ?? -1) - (b ?? -1);

export function overviewOf(
  { name, prompts }: Pick<Run, "name" | "prompts">,
  groups: readonly SummarisedGroup[],
  rightRule: RightRule,
): Overview {
  const k =
    mostCommon(groups.map(({ summary }) => summary.labelled).filter(Boolean)) ||
    mostCommon(groups.map(({ summary }) => summary.size));
  const inOrder = [...group(groups, (one) => one.group.step)].sort(([a], [b]) => byStep(a, b));
  const norms = normsOf(inOrder.flatMap(([, own]) => own.map(({ summary }) => summary.rows)));
  const curves = curvesOf(groups, norms, Math.max(1, k));
  const steps = inOrder.map(([step, own]): StepFigures => ({
    step,
    groups: own,
    traces: sum(own.map(({ summary }) => summary.size)),
    values: Object.fromEntries(curves.map((curve) => [curve.key, valueOver(own, curve)])),
    bonusByKind: sharesByKind(known(own.map(({ summary }) => summary.pay))).bonus,
  }));
  const byPrompt = prompts.keys.map((): SummarisedGroup[] => []);
  for (const step of steps) for (const one of step.groups) byPrompt[one.group.prompt]!.push(one);
  const visits = [...byPrompt.entries()].filter(([, own]) => own.length > 0);
  const collapses = findCollapses(visits.map(([, own]) => own));
  const followed = visits.filter(([, own]) => canBeFollowed(own)).length;
  const inTraining = steps.filter(({ step }) => step !== null);
  return {
    ...{ name, groups, rightRule, norms, k, curves, steps },
    prompts: visits.map(([prompt, own], at) => ({
      prompt,
      text: describePrompt(prompts.keys[prompt]!),
      label: prompts.labels[prompt]!,
      visits: own,
      collapse: collapses[at]!,
      isTested: couldShowCollapse(own, followed),
      rightRule,
    })),
    followed,
    collapse: findRunCollapse(inTraining.map((step) => [step.step!, step.groups])),
    isFiltered: looksFiltered(groups.filter((one) => one.group.step !== null).map(({ summary }) => summary)),
    pay: payOfRun(
      groups.filter(({ summary }) => summary.pay).map((one) => ({ ...one.summary.pay!, group: one.group })),
    ),
  };
}

/** It loads the groups that have no summary yet. */
export function overviewOfRun(run: Run, settings: Settings): Overview {
  const rule = rightRuleOf(run, settings);
  return overviewOf(
    run,
    run.groups.map((one) => ({ group: one, summary: settle(groupSummaries.of(run, one, settings), rule) })),
    rule,
  );
}

export const numberedSteps = ({ steps }: Overview): number[] => known(steps.map(({ step }) => step));

export type { StepRange };

/** Whether the share that was cut off is judged from how the responses end. */
export const isCutOffJudged = ({ groups, norms }: Overview): boolean =>
  norms.tokenLimit === null && groups.some(({ summary }) => summary.cutOff !== null && !summary.isCutOffLogged);

/** "5" or "10-20"; null for anything else. */
export function rangeIn(text: string): StepRange | null {
  const [, from, to = from] = /^\s*(\d+)\s*(?:(?:-|–|to)\s*(\d+))?\s*$/.exec(text) ?? [];
  return from !== undefined && Number(from) <= Number(to) ? [Number(from), Number(to)] : null;
}

export function rangesProblem(steps: readonly number[], ranges: readonly [StepRange, StepRange]): string | null {
  const [[a, b], [c, d]] = ranges;
  const empty = ranges.find(([from, to]) => !steps.some((step) => from <= step && step <= to));
  if (empty)
    return `There is no step from ${empty[0]} to ${empty[1]}. The run has steps from ${steps[0]} to ${steps.at(-1)}.`;
  return a <= d && c <= b
    ? `The steps ${a} to ${b} and ${c} to ${d} overlap. Choose two ranges that share no step.`
    : null;
}

/** The share of the traces that the figures on the bonus leave out; 0 for a run that has no such figures. */
export function unscoredShare({ groups, pay }: Overview): number {
  const [scored, all] = [sum(groups.map((one) => one.group.scored)), sum(groups.map(({ summary }) => summary.size))];
  return pay ? 1 - scored / all : 0;
}
