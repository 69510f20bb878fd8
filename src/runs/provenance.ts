import { NGRAM_RECIPE } from "../common/wording-only";
import { distinct } from "../method/statistics";
import { promptFidelityOf, promptTextOf, type PromptFidelity, type Trace } from "../rollouts/trace";
import type { RunTrace } from "./run";

/** Where a trace's novelty comes from. `alone` is a count against the other traces of its step. */
export type Origin = "logged" | "replayed" | "alone" | "rescored" | "unknown";

/** What decides the meaning of some traces' numbers. Each list has every value that occurs, once. */
export interface Provenance {
  origins: Origin[];
  fidelities: (PromptFidelity | "missing")[];
  /** "Backbone X, on cpu in fp32, counted against Y.", as far as the run records it. */
  scoredWith: string[];
  /** The last step that the head had counted. */
  afterSteps: number[];
  /** For traces that were scored by a count of wording: whether that had forgotten any. */
  wording: ("whole" | "thinned")[];
}

export function originOf(trace: Trace): Exclude<Origin, "alone"> {
  return trace.merci?.origin ?? "unknown";
}

export const isWordingOnly = ({ merci }: Pick<Trace, "merci">): boolean => merci?.head?.recipe === NGRAM_RECIPE;

function scoredWithOf(trace: Trace): string | undefined {
  const { merci } = trace;
  if (!merci?.model || !merci.head) return undefined;
  if (isWordingOnly(trace)) return `Wording only, with no model, counted against ${merci.head.name}.`;
  const device = merci.device && merci.precision ? `, on ${merci.device} in ${merci.precision}` : "";
  return `Backbone ${merci.model.name}${device}, counted against ${merci.head.name}.`;
}

export function provenanceOf(runTraces: readonly RunTrace[]): Provenance {
  const traces = runTraces.map(({ trace }) => trace);
  const scored = runTraces.filter(({ measurement }) => measurement).map(({ trace }) => trace);
  return {
    origins: distinct(scored.map((trace) => (trace.merci?.head?.leaves_out ? "alone" : originOf(trace)))),
    fidelities: distinct(
      traces.map((trace) => (promptTextOf(trace) || trace.prompt_ids ? promptFidelityOf(trace) : "missing")),
    ),
    scoredWith: distinct(traces.map(scoredWithOf)),
    afterSteps: distinct(scored.map(({ merci }) => merci?.head?.after_step)),
    wording: distinct(scored.filter(isWordingOnly).map(({ merci }) => (merci!.head!.thinned ? "thinned" : "whole"))),
  };
}

export function mergeProvenance(parts: readonly Provenance[]): Provenance {
  return {
    origins: distinct(parts.flatMap((part) => part.origins)),
    fidelities: distinct(parts.flatMap((part) => part.fidelities)),
    scoredWith: distinct(parts.flatMap((part) => part.scoredWith)),
    afterSteps: distinct(parts.flatMap((part) => part.afterSteps)),
    wording: distinct(parts.flatMap((part) => part.wording)),
  };
}
