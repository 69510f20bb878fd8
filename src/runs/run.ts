import type { Measurement } from "../merci/filters";
import { groupKeyOf, promptTextOf, type Trace } from "../traces/trace";

export interface RunTrace {
  /** Its place in the run, from 0. */
  index: number;
  trace: Trace;
  measurement: Measurement | null;
  /** Why there is no measurement. */
  unscored: string | null;
}

export interface RunGroup {
  /** Its place among the run's groups, from 0. */
  index: number;
  name: string;
  step: number | null;
  traces: RunTrace[];
}

export interface Run {
  path: string;
  traces: RunTrace[];
  groups: RunGroup[];
  /** The most common number of traces in a group. */
  usualGroupSize: number;
}

/** What is wrong with a trace's two measured fields, if anything. */
function measurementFault(tokens: string[], counts: unknown, response: string): string | null {
  if (!Array.isArray(counts) || counts.length !== tokens.length) {
    return `it has ${tokens.length} tokens but not as many inverse counts`;
  }
  if (tokens.join("") !== response) return "its tokens do not join to its response";
  const bad = counts.findIndex((u) => u !== null && !(Number.isFinite(u) && u >= 0));
  return bad < 0 ? null : `inverse count ${bad + 1} is not a finite number, 0 or more`;
}

export function toRunTrace(trace: Trace, index: number, warnOfFault: (fault: string) => void): RunTrace {
  const { tokens, inverse_counts: inverseCounts, response } = trace;
  if (!tokens || !inverseCounts) {
    return { index, trace, measurement: null, unscored: trace.merci?.unscored ?? "it has no inverse counts" };
  }
  const fault = measurementFault(tokens, inverseCounts, response);
  if (fault) warnOfFault(fault);
  const measurement = fault ? null : { prompt: promptTextOf(trace), tokens, inverseCounts };
  return { index, trace, measurement, unscored: fault };
}

function mostCommon(values: readonly number[]): number {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a, countA], [b, countB]) => countB - countA || b - a)[0]?.[0] ?? 0;
}

/** A trace with a damaged measurement stays, as unscored, so that its reward still counts in its group. */
export function buildRun(path: string, lines: readonly Trace[], onFault: (index: number, fault: string) => void): Run {
  const traces = lines.map((trace, index) => toRunTrace(trace, index, (fault) => onFault(index, fault)));
  const byKey = new Map<string, RunGroup>();
  for (const runTrace of traces) {
    const { group: name, step = null } = runTrace.trace;
    const key = groupKeyOf(runTrace.trace);
    if (!byKey.has(key)) byKey.set(key, { index: byKey.size, name, step, traces: [] });
    byKey.get(key)!.traces.push(runTrace);
  }
  const groups = [...byKey.values()];
  return { path, traces, groups, usualGroupSize: mostCommon(groups.map((group) => group.traces.length)) };
}

export function groupHolding(run: Run, trace: number): RunGroup | undefined {
  return run.groups.find(({ traces }) => traces.some(({ index }) => index === trace));
}

/** The first trace that has something to show. */
export function firstToShow(run: Run): number {
  return run.traces.find(({ measurement }) => measurement)?.index ?? 0;
}
