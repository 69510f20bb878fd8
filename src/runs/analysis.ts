import { traceBonus, type TraceBonus } from "../merci/bonus";
import { isRight } from "../merci/correctness";
import { groupAdvantages, type GroupAdvantages, type MemberAdvantages } from "../merci/group";
import type { Settings } from "../merci/settings";
import type { RunGroup, RunTrace } from "./run";

export interface TraceAnalysis extends RunTrace, MemberAdvantages {
  /** Its place in its group, from 1, as the views number it. */
  number: number;
  reward: number | null;
  right: boolean | null;
  scored: TraceBonus | null;
}

export interface GroupAnalysis extends Omit<RunGroup, "traces">, Omit<GroupAdvantages, "members"> {
  traces: TraceAnalysis[];
  settings: Settings;
}

/** Everything that the method derives for one group. Every view and `explain` take their numbers from here. */
export function analyseGroup(group: RunGroup, settings: Settings): GroupAnalysis {
  const traces = group.traces.map((runTrace, index) => {
    const { reward = null, correct = null } = runTrace.trace;
    const scored = runTrace.measurement && traceBonus(runTrace.measurement, settings);
    return { ...runTrace, number: index + 1, reward, right: isRight(correct, reward, settings.correctAt), scored };
  });
  const { members, ...advantages } = groupAdvantages(
    traces.map(({ scored, reward, trace }) => ({
      bonus: scored?.bonus ?? null,
      reward,
      loggedAdvantage: trace.advantage ?? null,
    })),
    group.step,
    settings,
  );
  return {
    ...group,
    ...advantages,
    settings,
    traces: traces.map((trace, index) => ({ ...trace, ...members[index]! })),
  };
}
