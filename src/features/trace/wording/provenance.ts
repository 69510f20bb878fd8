import type { Origin, Provenance } from "../../../runs/provenance";

const ORIGINS: Record<Origin, string> = {
  logged: "logged by the trainer, so it is what training used",
  replayed: "replayed step by step, so it is an estimate of what training would use",
  alone: "counted against the other traces of the same step, so it is not what training used",
  rescored: "computed afterwards with a fixed head, so it is not what training used",
  unknown: "computed in a way that the run does not record, so it may not be what training used",
};

const FIDELITIES: Record<Provenance["fidelities"][number], string> = {
  exact: "exactly what the policy was given",
  rebuilt: "rebuilt through the chat template",
  bare: "only the bare question, without the chat template",
  missing: "missing",
};

export const WORDING_ONLY =
  "Novelty is of wording only: it counts sequences of three words or signs, with no model, so a rewording looks as new as a new idea.";

function describeCounted([step, ...others]: readonly number[]): string[] {
  if (step === undefined) return [];
  if (others.length > 0) return ["The head's counts differ from step to step."];
  return [step > 0 ? `The head had counted the rollouts up to step ${step}.` : "The head had counted no step yet."];
}

/** Where the novelty came from, and how faithful the prompt is. */
export function describeProvenance({ origins, fidelities, afterSteps, wording }: Provenance): string[] {
  const describeOrigin = (origin: Origin): string =>
    origin === "replayed" && wording.length > 0
      ? "replayed step by step, so it is an estimate of what training with this recipe would use"
      : ORIGINS[origin];
  return [
    ...(wording.length > 0 ? [WORDING_ONLY] : []),
    ...(wording.includes("thinned") ? ["The head was full and forgot rare wording, which then looks new again."] : []),
    ...(origins.length > 0 ? [`Novelty was ${origins.map(describeOrigin).join(". For other traces it was ")}.`] : []),
    ...describeCounted(afterSteps),
    `The prompt is ${fidelities.map((fidelity) => FIDELITIES[fidelity]).join(". For other traces it is ")}.`,
  ];
}

const INSTRUMENTS_LISTED = 3;

/** A training folder may name a head for every step. */
export function describeScoredWith({ scoredWith }: Provenance): string[] {
  const others = scoredWith.length - INSTRUMENTS_LISTED;
  return [...scoredWith.slice(0, INSTRUMENTS_LISTED), ...(others > 0 ? [`And ${others} more.`] : [])];
}
