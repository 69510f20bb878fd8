import type { Counter } from "../../counters/counter";
import { UserError } from "../../common/errors";
import { paddedOpenings, type Padding } from "../../features/farming/paddings";
import { withNovelty, type Novelty, type Trial } from "../../features/farming/trials";
import { draftOf } from "../../features/trace/draft";
import { known, sum } from "../../method/statistics";
import type { StateSource } from "../../model/state-source";
import { maskedCharacters, type Trace } from "../../rollouts/trace";
import type { EncodedTrace, Encoder } from "../encode";
import { countedStates } from "../read-visits";
import { measuredOf } from "../scoring/measure";
import type { Meter } from "../workload";

/** Novelty that differs by less comes from the same count. */
const ROUNDING = 0.005;

export interface Padder {
  encoder: Encoder;
  stateSource: StateSource;
  counter: Counter;
  meter: Meter;
}

export const NOT_FINITE = "The model or the head gives values that are not finite. Check their weights.";

/** The model reads them together, so the text that they share is computed once. */
async function noveltyOf(traces: EncodedTrace[], padder: Padder): Promise<Map<EncodedTrace, Novelty>> {
  const found = new Map<EncodedTrace, Novelty>();
  for await (const states of padder.stateSource.read(traces, padder.meter.addTokens)) {
    const { sequence: trace } = states;
    const own = countedStates(states);
    const counts = own && (await padder.counter.measure(own, trace));
    if (!counts?.u.every(Number.isFinite)) throw new UserError(NOT_FINITE);
    found.set(trace, { tokens: trace.pieces, inverse_counts: measuredOf(counts, trace.counted)[0] });
  }
  return found;
}

/** Each has its original's fingerprint, so that a count which leaves a trace out of its own leaves the original out. */
async function copiesOf(
  trace: Trace,
  { pieces, counted, fingerprint }: EncodedTrace,
  turn: number,
  { encoder }: Padder,
): Promise<[Padding, EncodedTrace][]> {
  const original = withNovelty(trace, { tokens: pieces, inverse_counts: counted.map((own) => (own ? 0 : null)) });
  const masked = maskedCharacters(original);
  const { end = 0, openings = [] } = paddedOpenings(original.response, masked, turn) ?? {};
  const copies: [Padding, EncodedTrace][] = [];
  for (const [name, opening] of openings) {
    const text = opening + original.response.slice(end);
    const mask = masked && [...Array.from(opening.split(""), (_, at) => at < end && masked[at]), ...masked.slice(end)];
    const draft: Trace = {
      ...draftOf(text, { ...original, tokens: null }),
      ...(mask && { tokens: text.split(""), inverse_counts: mask.map((isMasked) => (isMasked ? null : 0)) }),
    };
    const { encoded } = await encoder.encode({ trace: draft, place: "" });
    if (encoded) copies.push([name, { ...encoded, fingerprint }]);
  }
  return copies;
}

function isAsRecorded({ inverse_counts: now }: Novelty, { inverse_counts: then }: Trace): boolean {
  if (then?.length !== now.length) return false;
  return sum(now.map((u, token) => Math.abs((u ?? 0) - (then[token] ?? 0)))) <= ROUNDING * sum(known(now));
}

/**
 * Measures the traces at `places` and their padded copies. If the former do not get the novelty that they have, the
 * rest of the group is measured too, so that all its bonuses come from one count. `turn` picks the sentences.
 */
export async function padGroup(
  traces: readonly Trace[],
  places: readonly number[],
  turn: number,
  padder: Padder,
): Promise<Trial> {
  const encodings = await padder.encoder.encodeAll(traces.map((trace) => ({ trace, place: "" })));
  const encoded = encodings.map((one) => (one.encoded?.counted.includes(true) ? one.encoded : null));
  const readable = places.filter((place) => encoded[place]);
  const copies: [Padding, EncodedTrace][][] = [];
  for (const place of readable) copies.push(await copiesOf(traces[place]!, encoded[place]!, turn++, padder));
  const originals = readable.map((place) => encoded[place]!);
  const found = await noveltyOf([...originals, ...copies.flat().map(([, copy]) => copy)], padder);
  const isSameCount = readable.every((place) => isAsRecorded(found.get(encoded[place]!)!, traces[place]!));
  const rest = isSameCount ? [] : known(encoded).filter((one) => !found.has(one));
  const all = new Map([...found, ...(rest.length > 0 ? await noveltyOf(rest, padder) : [])]);
  padder.meter.addTraces(places.length);
  return {
    measured: encoded.map((one) => (one && all.get(one)) ?? null),
    padded: readable.map((place, at) => ({
      place,
      copies: Object.fromEntries(copies[at]!.map(([name, copy]) => [name, all.get(copy)!])),
    })),
  };
}
