import type { Counter } from "../../counters/counter";
import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import type { Measurement } from "../../method/filters";
import type { ResponseStates, StateSource } from "../../model/state-source";
import { NOT_FINITE } from "../farming/pad";
import { atTheirTokens } from "../scoring/measure";
import { countedStates } from "../read-visits";
import { Meter } from "../workload";
import type { AuditedTrace, Candidate } from "./candidates";
import { MAX_TOKENS } from "./sample";

export interface Specimen extends AuditedTrace {
  candidate: Candidate;
}

export interface Measured extends ResponseStates<Specimen> {
  measurement: Measurement;
}

/** With no more than MAX_TOKENS counted tokens. */
export function specimenOf(trace: AuditedTrace, candidate: Candidate): Specimen {
  let seen = 0;
  const over = trace.counted.findIndex((isCounted) => (seen += Number(isCounted)) > MAX_TOKENS);
  const end = over < 0 ? undefined : over;
  const { prompt, promptIds, ids, pieces, counted } = trace;
  return {
    candidate,
    prompt,
    promptIds,
    ids: ids.slice(0, end),
    pieces: pieces.slice(0, end),
    counted: counted.slice(0, end),
  };
}

/** In the order given. */
export async function measure(
  specimens: readonly Specimen[],
  stage: string,
  { stateSource, counter }: { stateSource: StateSource; counter: Counter },
  reporter: Reporter,
): Promise<Measured[]> {
  const meter = new Meter(stage, specimens.length, reporter);
  const found = new Map<Specimen, Measured>();
  for await (const states of stateSource.read(specimens, meter.addTokens)) {
    const { prompt, pieces: tokens, counted } = states.sequence;
    const own = countedStates(states);
    const counts = own && (await counter.measure(own, { fingerprint: "" }));
    if (!counts?.u.every(Number.isFinite)) throw new UserError(NOT_FINITE);
    const measurement = {
      prompt,
      tokens,
      inverseCounts: atTheirTokens(counts.u, counted),
      firstHalf: counts.firstHalf && atTheirTokens(counts.firstHalf, counted),
    };
    found.set(states.sequence, { ...states, measurement });
    meter.addTraces(1);
  }
  return specimens.map((specimen) => found.get(specimen)!);
}
