import { coreOf } from "../rollouts/chat/question";
import type { CountedStates, Visit } from "../counters/counter";
import { areFinite, statesWhere, type ResponseStates, type StateSource } from "../model/state-source";
import type { StoredRun } from "../runs/stored-run";
import type { EncodedTrace, Encoder, Encoding } from "./encode";
import { takeBatch, type Meter } from "./workload";

export const NOT_FINITE = "the model gives states that are not finite for it";

export interface VisitInputs {
  stored: StoredRun;
  encoder: Encoder;
  stateSource: StateSource;
  meter: Meter;
}

/** A group's traces, or some of them with their places in the whole group. */
export interface GroupPart {
  members: readonly number[];
  turns?: readonly number[];
}

/** `turn` is the trace's place in its group. */
export type Member = Encoding & { turn: number };
/** Traces that are the same, mask and all. */
export type Copies = (Member & { encoded: EncodedTrace })[];

export async function encodePart({ members, turns }: GroupPart, { stored, encoder }: VisitInputs): Promise<Member[]> {
  const encodings = await encoder.encodeAll(members.map((at) => stored.traceAt(at)));
  return encodings.map((encoding, place) => ({ ...encoding, turn: turns?.[place] ?? place }));
}

/** The traces that the model can take. */
export function sameTogether(members: readonly Member[]): Map<EncodedTrace, Copies> {
  const byContent = new Map<string, Copies>();
  for (const { encoded, ...rest } of members) {
    if (!encoded) continue;
    const key = encoded.fingerprint + encoded.counted.map(Number).join("");
    if (!byContent.has(key)) byContent.set(key, []);
    byContent.get(key)!.push({ ...rest, encoded });
  }
  return new Map([...byContent.values()].map((same) => [same[0]!.encoded, same]));
}

export async function* inBatches(parts: readonly GroupPart[], reading: VisitInputs): AsyncGenerator<Member[]> {
  for (const waiting = [...parts]; waiting.length > 0;) {
    const members: Member[] = [];
    for (const part of takeBatch(waiting, reading.stored, reading.stateSource.batchTokens)) {
      members.push(...(await encodePart(part, reading)));
    }
    yield members;
  }
}

/** Null where they are not finite. */
export function countedStates(
  states: ResponseStates<Pick<EncodedTrace, "promptIds" | "ids" | "counted">>,
): CountedStates | null {
  const counted = statesWhere(states, states.sequence.counted);
  return areFinite(counted) ? counted : null;
}

export function visitOf(copies: Copies, states: CountedStates): Visit {
  const { place, trace, encoded, turn } = copies[0]!;
  const visited = { ...encoded, place, group: trace.group, step: trace.step, times: copies.length };
  return { trace: visited, question: coreOf(trace), turn, states };
}

/** For a job that has more to do with each trace's states than to count them. */
export interface Watch {
  isDone?: (trace: EncodedTrace) => boolean;
  onStates?: (states: ResponseStates<EncodedTrace>) => Promise<void> | undefined;
}

export async function* readVisits(
  parts: readonly GroupPart[],
  reading: VisitInputs,
  watch: Watch = {},
): AsyncGenerator<Visit> {
  const { encoder, stateSource, meter } = reading;
  for await (const members of inBatches(parts, reading)) {
    const traces = sameTogether(members);
    meter.addTraces(members.filter(({ encoded }) => !encoded || watch.isDone?.(encoded)).length);
    for await (const states of stateSource.read([...traces.keys()], meter.addTokens, watch.isDone)) {
      const [copies, counted] = [traces.get(states.sequence)!, countedStates(states)];
      await watch.onStates?.(states);
      if (counted) yield visitOf(copies, counted);
      else for (const copy of copies) encoder.leaveOut(copy, NOT_FINITE);
      meter.addTraces(copies.length);
    }
  }
}
