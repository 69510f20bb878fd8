import { traceBonus, type Earnings, type TraceBonus } from "../merci/bonus";
import { isRight } from "../merci/correctness";
import type { Measurement } from "../merci/filters";
import {
  explorationOf,
  groupAdvantages,
  type GroupAdvantages,
  type GroupMember,
  type MemberAdvantages,
} from "../merci/group";
import type { Settings } from "../merci/settings";
import { shapeAdvantage } from "../merci/shaping";
import type { RunGroup, RunTrace } from "./run";

export interface TraceAnalysis extends RunTrace, MemberAdvantages {
  /** Its place in its group, from 1, as the views number it. */
  number: number;
  reward: number | null;
  right: boolean | null;
  scored: TraceBonus | null;
}

export type ScoredTrace = TraceAnalysis & { scored: TraceBonus; measurement: Measurement };

export interface GroupAnalysis extends Omit<RunGroup, "traces">, Omit<GroupAdvantages, "members"> {
  traces: TraceAnalysis[];
  settings: Settings;
}

export function isScored(trace: TraceAnalysis): trace is ScoredTrace {
  return trace.scored !== null;
}

/** What shaping added to the advantage; null where nothing could be shaped. */
export function advantageGain({ shaping, advantage }: TraceAnalysis): number | null {
  return shaping && advantage !== null ? shaping.shaped - advantage : null;
}

function memberOf({ scored, reward, trace }: Pick<TraceAnalysis, "scored" | "reward" | "trace">): GroupMember {
  return { earnings: scored, reward, loggedAdvantage: trace.advantage ?? null };
}

const analyses = new WeakMap<Settings, WeakMap<RunGroup, GroupAnalysis>>();

/** Everything that the method derives for one group. Every view and `explain` take their numbers from here. */
export function analyseGroup(group: RunGroup, settings: Settings): GroupAnalysis {
  if (!analyses.has(settings)) analyses.set(settings, new WeakMap());
  const byGroup = analyses.get(settings)!;
  if (!byGroup.has(group)) byGroup.set(group, analyseAfresh(group, settings));
  return byGroup.get(group)!;
}

function analyseAfresh(group: RunGroup, settings: Settings): GroupAnalysis {
  const traces = group.traces.map((runTrace, index) => {
    const { reward = null, correct = null } = runTrace.trace;
    const scored = runTrace.measurement && traceBonus(runTrace.measurement, settings);
    return { ...runTrace, number: index + 1, reward, right: isRight(correct, reward, settings.correctAt), scored };
  });
  const { members, ...advantages } = groupAdvantages(traces.map(memberOf), group.step, settings);
  return {
    ...group,
    ...advantages,
    settings,
    traces: traces.map((trace, index) => ({ ...trace, ...members[index]! })),
  };
}

/** What one trace would come to with other earnings. The group's μ and σ move with it. */
export function outcomeWith(
  group: GroupAnalysis,
  trace: TraceAnalysis,
  earnings: Earnings,
): { bonus: number; shaped: number | null } {
  const members = group.traces.map((other) => (other === trace ? { ...memberOf(other), earnings } : memberOf(other)));
  const { shaping } = groupAdvantages(members, group.step, group.settings).members[trace.number - 1]!;
  return { bonus: earnings.bonus, shaped: shaping?.shaped ?? null };
}

/** Under the token-level ablation, one token's own shaped advantage; otherwise null. */
export function tokenAdvantage(group: GroupAnalysis, trace: ScoredTrace, token: number): number | null {
  const u = trace.measurement.inverseCounts[token];
  if (group.settings.ablation !== "token-level" || trace.advantage === null || u == null) return null;
  const exploration = trace.scored.decisions[token] === "kept" ? explorationOf(Math.sqrt(u), group.tokenSpread) : 0;
  return shapeAdvantage(trace.advantage, exploration, group.gamma, group.settings.alpha).shaped;
}
