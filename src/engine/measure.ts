import { loadCounter, type OpenHead } from "../cfn/counter";
import type { Reporter } from "../common/reporter";
import type { Checkpoint } from "../model/checkpoint";
import { takeRows } from "../model/tensor";
import { VocabularyProjection, type Likelihood } from "../model/vocabulary";
import type { Journal } from "../runs/journal";
import type { EncodedTrace } from "./encode";
import { responseStates, stillToDo } from "./states";

/** A number for each token; null where there is none, or where it is not finite. */
export type Series = (number | null)[];

/** A trace's series, from this job or from an earlier one that was stopped. */
export type Measured = (trace: EncodedTrace) => Series[];

/** fp32 holds about seven digits, and more would only make run files longer. */
export function stored(value: number | undefined): number | null {
  return value !== undefined && Number.isFinite(value) ? Number(value.toPrecision(7)) : null;
}

/** Gives [inverse counts]. */
export async function measureInverseCounts(
  traces: readonly EncodedTrace[],
  backbone: Checkpoint,
  head: OpenHead,
  journal: Journal<Series[]>,
  reporter: Reporter,
): Promise<Measured> {
  const keyOf = (trace: EncodedTrace): string =>
    ["u", backbone.identity.fingerprint, head.identity.fingerprint, trace.fingerprint].join(":");
  const counter = await loadCounter(head);
  const todo = stillToDo(traces, (trace) => journal.get(keyOf(trace)) !== undefined);
  for await (const { trace, chunks } of responseStates(backbone, todo, "Scoring", reporter)) {
    const counts: number[] = [];
    for await (const { states } of chunks) counts.push(...(await counter.inverseCounts(states)));
    journal.add(keyOf(trace), [counts.map(stored)]);
  }
  await counter.release();
  return (trace) => journal.get(keyOf(trace))!;
}

/** Gives [log-probabilities, entropies], at temperature 1. */
export async function measureLikelihoods(
  traces: readonly EncodedTrace[],
  policy: Checkpoint,
  journal: Journal<Series[]>,
  reporter: Reporter,
): Promise<Measured> {
  const keyOf = (trace: EncodedTrace): string => ["policy", policy.identity.fingerprint, trace.fingerprint].join(":");
  const projection = await VocabularyProjection.load(policy);
  const todo = stillToDo(traces, (trace) => journal.get(keyOf(trace)) !== undefined);
  for await (const { trace, promptState, chunks } of responseStates(policy, todo, "Reading the policy", reporter)) {
    const likelihoods: (Likelihood | undefined)[] = [];
    // Each state predicts the token after it, so a chunk's first token belongs to the chunk before.
    let before = promptState;
    for await (const { start, states } of chunks) {
      const [first, ...rest] = trace.ids.slice(start, start + states.dims[0]!);
      likelihoods.push(before ? (await projection.likelihoods(before, [first!]))[0] : undefined);
      likelihoods.push(...(await projection.likelihoods(states, rest)));
      before = takeRows(states, [rest.length]);
    }
    journal.add(keyOf(trace), [
      likelihoods.map((likelihood) => stored(likelihood?.logProb)),
      likelihoods.map((likelihood) => stored(likelihood?.entropy)),
    ]);
  }
  await projection.release();
  return (trace) => journal.get(keyOf(trace))!;
}
