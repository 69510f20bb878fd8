import { distinct } from "../merci/statistics";
import { promptFidelityOf, promptTextOf, type PromptFidelity, type Trace } from "../traces/trace";
import type { RunTrace } from "./run";

const ORIGINS = {
  logged: "logged by the trainer, so it is what training paid",
  replayed: "replayed step by step, so it is an estimate of what training would pay",
  alone: "counted against the other traces of its step, so it is not what training paid",
  rescored: "rescored with a fixed head, so it is not what training paid",
  unknown: "of unrecorded origin, so it may not be what training paid",
};

const FIDELITIES: Record<PromptFidelity, string> = {
  exact: "exact",
  rebuilt: "rebuilt through the chat template",
  bare: "only the bare question",
};

/** What decides the meaning of some traces' numbers. Each list has every value that occurs, once. */
export interface Provenance {
  origins: string[];
  fidelities: string[];
  /** "Backbone X, head Y, on cpu in fp32.", as far as the run records it. */
  scoredWith: string[];
  /** The last step that the head had counted. */
  afterSteps: number[];
}

export function originOf(trace: Trace): Exclude<keyof typeof ORIGINS, "alone"> {
  return trace.merci?.origin ?? "unknown";
}

function scoredWithOf({ merci }: Trace): string | undefined {
  if (!merci?.model || !merci.head) return undefined;
  const device = merci.device && merci.precision ? `, on ${merci.device} in ${merci.precision}` : "";
  return `Backbone ${merci.model.name}, head ${merci.head.name}${device}.`;
}

export function provenanceOf(runTraces: readonly RunTrace[]): Provenance {
  const traces = runTraces.map(({ trace }) => trace);
  const scored = runTraces.filter(({ measurement }) => measurement).map(({ trace }) => trace);
  return {
    origins: distinct(scored.map((trace) => ORIGINS[trace.merci?.head?.leaves_out ? "alone" : originOf(trace)])),
    fidelities: distinct(
      traces.map((trace) =>
        promptTextOf(trace) || trace.prompt_ids ? FIDELITIES[promptFidelityOf(trace)] : "missing",
      ),
    ),
    scoredWith: distinct(traces.map(scoredWithOf)),
    afterSteps: distinct(scored.map(({ merci }) => merci?.head?.after_step)),
  };
}

export function mergeProvenance(parts: readonly Provenance[]): Provenance {
  return {
    origins: distinct(parts.flatMap((part) => part.origins)),
    fidelities: distinct(parts.flatMap((part) => part.fidelities)),
    scoredWith: distinct(parts.flatMap((part) => part.scoredWith)),
    afterSteps: distinct(parts.flatMap((part) => part.afterSteps)),
  };
}

function describeCounted([step, ...others]: readonly number[]): string[] {
  if (step === undefined) return [];
  if (others.length > 0) return ["The head changes with the step."];
  return [step > 0 ? `The head had counted up to step ${step}.` : "The head had counted no step yet."];
}

/** Where u came from, and how faithful the prompt is. */
export function describeProvenance({ origins, fidelities, afterSteps }: Provenance): string[] {
  return [
    ...(origins.length > 0 ? [`u is ${origins.join("; for other traces it is ")}.`] : []),
    ...describeCounted(afterSteps),
    `The prompt is ${fidelities.join("; for other traces it is ")}.`,
  ];
}

const INSTRUMENTS_LISTED = 3;

/** A training folder may name a head for every step. */
export function describeScoredWith({ scoredWith }: Provenance): string[] {
  const others = scoredWith.length - INSTRUMENTS_LISTED;
  return [...scoredWith.slice(0, INSTRUMENTS_LISTED), ...(others > 0 ? [`And ${others} more.`] : [])];
}
