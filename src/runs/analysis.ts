import { traceBonus, type TraceBonus } from "../method/bonus";
import type { Measurement } from "../method/filters";
import {
  explorationOf,
  groupAdvantages,
  isBonusWithheld,
  type GroupAdvantages,
  type GroupMember,
  type MemberAdvantages,
} from "../method/group";
import { rememberLast } from "../method/remember";
import type { Settings } from "../method/settings";
import { shapeAdvantage } from "../method/shaping";
import type { Trace } from "../rollouts/trace";
import { factsOfTrace } from "./outcome/facts";
import { isRightAlone } from "./outcome/right-alone";
import { BY_VERDICTS, evidenceOfTrace, outcomeOf, ruleUnder, type TraceOutcome } from "./outcome/right-rule";
import type { GroupHeading, RunGroup, RunTrace } from "./run";

/** As much of a trace as its group's advantages depend on. */
export interface ReducedTrace {
  trace: Pick<Trace, "reward" | "advantage" | "merci">;
  unscored: string | null;
  scored: GroupMember["earnings"];
  isRightAlone: boolean;
}

interface PlaceInGroup extends MemberAdvantages {
  /** Its place in its group, from 1, as the views number it. */
  number: number;
  reward: number | null;
}

export type TraceFigures<Reduced extends ReducedTrace = ReducedTrace> = Reduced & PlaceInGroup;

export interface GroupFigures<Reduced extends ReducedTrace = ReducedTrace> extends Omit<GroupAdvantages, "members"> {
  traces: TraceFigures<Reduced>[];
  step: number | null;
  settings: Settings;
}

export interface FilteredTrace extends RunTrace {
  scored: TraceBonus | null;
  isRightAlone: boolean;
}

export type TraceAnalysis = TraceFigures<FilteredTrace & TraceOutcome>;
export type ScoredTrace = TraceAnalysis & { scored: TraceBonus; measurement: Measurement };

export interface GroupAnalysis extends GroupHeading, GroupFigures<FilteredTrace & TraceOutcome> {}

export function isScored(trace: TraceAnalysis): trace is ScoredTrace {
  return trace.scored !== null;
}

/** What shaping added to the advantage; null where nothing could be shaped. */
export function advantageGain({ shaping, advantage }: TraceFigures): number | null {
  return shaping && advantage !== null ? shaping.shaped - advantage : null;
}

function memberOf({ scored, trace, isRightAlone }: ReducedTrace): GroupMember {
  return { earnings: scored, reward: trace.reward ?? null, loggedAdvantage: trace.advantage ?? null, isRightAlone };
}

const analyses = new WeakMap<Settings, WeakMap<RunGroup, GroupAnalysis>>();

/** Everything that the method derives for one group. */
export function analyseGroup(group: RunGroup, settings: Settings): GroupAnalysis {
  if (!analyses.has(settings)) analyses.set(settings, new WeakMap());
  const byGroup = analyses.get(settings)!;
  if (!byGroup.has(group)) byGroup.set(group, analyseAfresh(group, settings));
  return byGroup.get(group)!;
}

const evidenceOf = rememberLast((trace: Trace, preset: string) => evidenceOfTrace(factsOfTrace(trace, preset)));

export function outcomeIn({ rightRule }: Pick<RunGroup, "rightRule">, trace: Trace, settings: Settings): TraceOutcome {
  return outcomeOf(evidenceOf(trace, settings.preset), ruleUnder(rightRule ?? BY_VERDICTS, settings));
}

function analyseAfresh(group: RunGroup, settings: Settings): GroupAnalysis {
  return {
    ...group,
    ...figuresOfGroup(
      group.traces.map((one) => ({ ...filtered(one, settings), ...outcomeIn(group, one.trace, settings) })),
      group.step,
      settings,
    ),
  };
}

export function filtered(trace: RunTrace, settings: Settings): FilteredTrace {
  const scored = trace.measurement && traceBonus(trace.measurement, settings);
  return { ...trace, scored, isRightAlone: isRightAlone(trace.trace, settings) };
}

/** The advantages of whole traces and of reduced ones alike. */
export function figuresOfGroup<Reduced extends ReducedTrace>(
  traces: readonly Reduced[],
  step: number | null,
  settings: Settings,
): GroupFigures<Reduced> {
  const { members, ...advantages } = groupAdvantages(traces.map(memberOf), step, settings);
  const placed = traces.map((one, index) => ({
    ...one,
    ...members[index]!,
    number: index + 1,
    reward: one.trace.reward ?? null,
  }));
  return { ...advantages, step, settings, traces: placed };
}

/** What one trace would come to with other earnings. The group's μ and σ move with it. */
export function outcomeWith(
  group: GroupAnalysis,
  trace: TraceAnalysis,
  earnings: NonNullable<GroupMember["earnings"]>,
): { bonus: number; shaped: number | null } {
  const members = group.traces.map((other) => (other === trace ? { ...memberOf(other), earnings } : memberOf(other)));
  const { shaping } = groupAdvantages(members, group.step, group.settings).members[trace.number - 1]!;
  return { bonus: earnings.bonus, shaped: shaping?.shaped ?? null };
}

/** Under the token-level ablation, one token's own shaped advantage; otherwise null. */
export function tokenAdvantage(group: GroupAnalysis, trace: ScoredTrace, token: number): number | null {
  const u = trace.measurement.inverseCounts[token];
  if (group.settings.ablation !== "token-level" || trace.advantage === null || u == null) return null;
  const mayBeRaised = trace.scored.decisions[token] === "kept" && !isBonusWithheld(trace, group.settings);
  const exploration = mayBeRaised ? explorationOf(Math.sqrt(u), group.tokenSpread) : 0;
  return shapeAdvantage(trace.advantage, exploration, group.gamma, group.settings.alpha).shaped;
}
