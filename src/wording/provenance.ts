import type { Origin, Provenance } from "../runs/provenance";

const ORIGINS: Record<Origin, string> = {
  logged: "logged by the trainer, so it is what training paid",
  replayed: "replayed step by step, so it is an estimate of what training would pay",
  alone: "counted against the other traces of its step, so it is not what training paid",
  rescored: "rescored with a fixed head, so it is not what training paid",
  unknown: "of unrecorded origin, so it may not be what training paid",
};

const FIDELITIES: Record<Provenance["fidelities"][number], string> = {
  exact: "exact",
  rebuilt: "rebuilt through the chat template",
  bare: "only the bare question",
  missing: "missing",
};

function describeCounted([step, ...others]: readonly number[]): string[] {
  if (step === undefined) return [];
  if (others.length > 0) return ["The head changes with the step."];
  return [step > 0 ? `The head had counted up to step ${step}.` : "The head had counted no step yet."];
}

/** Where u came from, and how faithful the prompt is. */
export function describeProvenance({ origins, fidelities, afterSteps }: Provenance): string[] {
  return [
    ...(origins.length > 0
      ? [`u is ${origins.map((origin) => ORIGINS[origin]).join("; for other traces it is ")}.`]
      : []),
    ...describeCounted(afterSteps),
    `The prompt is ${fidelities.map((fidelity) => FIDELITIES[fidelity]).join("; for other traces it is ")}.`,
  ];
}

const INSTRUMENTS_LISTED = 3;

/** A training folder may name a head for every step. */
export function describeScoredWith({ scoredWith }: Provenance): string[] {
  const others = scoredWith.length - INSTRUMENTS_LISTED;
  return [...scoredWith.slice(0, INSTRUMENTS_LISTED), ...(others > 0 ? [`And ${others} more.`] : [])];
}
