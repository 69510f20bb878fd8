/** The tables with a row for each kept span and for each token. Their columns' names are public. */
import type { Settings } from "../../method/settings";
import { advantageGain, analyseGroup, isScored, type GroupAnalysis, type ScoredTrace } from "../../runs/analysis";
import type { Run, RunGroup } from "../../runs/run";
import { perToken } from "../trace/display";
import { rankedSpans, weighSpan, type WeighedSpan } from "../trace/spans";
import { scaleFor } from "../trace/tint-scale";
import type { Column } from "./trace-table";

interface TraceInGroup {
  trace: ScoredTrace;
  group: GroupAnalysis;
  /** The group whose scale the tints are on. */
  runGroup: RunGroup;
}

type SpanRow = WeighedSpan & { trace: ScoredTrace };
type TokenRow = Pick<TraceInGroup, "trace"> & { token: number; tint: number | null };

/** One group is in memory at a time. */
function* scoredTraces(run: Run, settings: Settings): Generator<TraceInGroup> {
  for (const outline of run.groups.filter(({ scored }) => scored > 0)) {
    const runGroup = run.load(outline, { inPassing: true });
    const group = analyseGroup(runGroup, settings);
    for (const trace of group.traces.filter(isScored)) yield { trace, group, runGroup };
  }
}

export function* spanRows(run: Run, settings: Settings): Generator<SpanRow> {
  for (const { trace, group } of scoredTraces(run, settings))
    for (const span of rankedSpans(trace, group)) yield { ...weighSpan(span, trace, group), trace };
}

export function* tokenRows(run: Run, settings: Settings): Generator<TokenRow> {
  for (const { trace, runGroup } of scoredTraces(run, settings)) {
    const scale = scaleFor(runGroup, "u");
    for (const [token, u] of trace.measurement.inverseCounts.entries()) {
      const isMasked = u === null || trace.scored.decisions[token] === "masked";
      yield { trace, token, tint: isMasked ? null : scale.levelOf(u) };
    }
  }
}

const INDEX: Column<{ trace: ScoredTrace }> = ["index", "INT32", ({ trace }) => trace.index + 1];

export const SPAN_COLUMNS: Column<SpanRow>[] = [
  INDEX,
  ["start", "INT32", ({ start }) => start],
  ["end", "INT32", ({ end }) => end],
  ["text", "STRING", ({ text }) => text],
  ["share", "DOUBLE", ({ share }) => share],
  ["gain", "DOUBLE", ({ share, trace }) => trace.shaping && share * advantageGain(trace)!],
  ["bonus_without", "DOUBLE", ({ without }) => without.bonus],
  ["shaped_without", "DOUBLE", ({ without }) => without.shaped],
];

export const TOKEN_COLUMNS: Column<TokenRow>[] = [
  INDEX,
  ["token", "INT32", ({ token }) => token],
  ["text", "STRING", ({ trace, token }) => trace.measurement.tokens[token]],
  ["novelty", "DOUBLE", ({ trace, token }) => trace.measurement.inverseCounts[token]],
  ["decision", "STRING", ({ trace, token }) => trace.scored.decisions[token]],
  ["tint", "INT32", ({ tint }) => tint],
  ["log_prob", "DOUBLE", ({ trace, token }) => perToken(trace.trace.merci?.log_probs, trace)?.[token]],
  ["entropy", "DOUBLE", ({ trace, token }) => perToken(trace.trace.merci?.entropies, trace)?.[token]],
];
