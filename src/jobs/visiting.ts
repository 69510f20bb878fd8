import { drawFeatures, type FeatureMap } from "../counters/fourier/features";
import { fitWhitening } from "../counters/fourier/whitening";
import { UserError } from "../common/errors";
import { seededRandom } from "../common/random";
import type { Reporter } from "../common/reporter";
import { ScratchFile, type Extent } from "../common/scratch";
import { counted } from "../common/text";
import type { StateReader } from "../model/state-reader";
import { bytesOf, takeRows, type Tensor } from "../tensor/tensor";
import type { IndexedGroup, TraceIndex } from "../runs/trace-index";
import type { EncodedTrace, Encoder, Encoding } from "./encode";
import { CHARACTERS_PER_TOKEN, takeBatch, type Meter } from "./workload";

/** Enough to even out the states' directions, and few enough to set aside on disk. */
const WHITENING_SAMPLE = { traces: 32, characters: 64_000 * CHARACTERS_PER_TOKEN };

/** One trace's visits: the states of its counted tokens, `times` over. */
export interface Visit {
  encoding: Encoding & { encoded: EncodedTrace };
  times: number;
  chunks: Tensor[];
}

export interface Reading {
  index: TraceIndex;
  encoder: Encoder;
  reader: StateReader;
  meter: Meter;
}

export function countedStates({ counted }: Pick<EncodedTrace, "counted">, chunks: readonly Tensor[]): Tensor[] {
  let token = 0;
  return chunks
    .map((states) => {
      const rows = Array.from({ length: states.dims[0]! }, (_, row) => row).filter(() => counted[token++]);
      return rows.length === states.dims[0] ? states : takeRows(states, rows);
    })
    .filter(({ dims }) => dims[0]! > 0);
}

/** The traces that the model can take, with those that are the same, mask and all, together. */
export function sameTogether(encodings: readonly Encoding[]): Map<EncodedTrace, Visit["encoding"][]> {
  const byContent = new Map<string, Visit["encoding"][]>();
  for (const { encoded, ...rest } of encodings) {
    if (!encoded) continue;
    const key = encoded.fingerprint + encoded.counted.map(Number).join("");
    if (!byContent.has(key)) byContent.set(key, []);
    byContent.get(key)!.push({ ...rest, encoded });
  }
  return new Map([...byContent.values()].map((same) => [same[0]!.encoded, same]));
}

export async function* readVisits(
  groups: readonly Pick<IndexedGroup, "members">[],
  { index, encoder, reader, meter }: Reading,
): AsyncGenerator<Visit> {
  for (const waiting = [...groups]; waiting.length > 0;) {
    const members = takeBatch(waiting, index, reader.batchTokens).flatMap((group) => group.members);
    const encodings = await encoder.encodeAll(members.map((at) => index.at(at)));
    const traces = sameTogether(encodings);
    meter.addTraces(encodings.filter(({ encoded }) => !encoded).length);
    for await (const { sequence, chunks } of reader.read([...traces.keys()], meter.addTokens)) {
      const same = traces.get(sequence)!;
      yield { encoding: same[0]!, times: same.length, chunks: countedStates(sequence, chunks) };
      meter.addTraces(same.length);
    }
  }
}

/** Traces from all over the input for the whitening, and the others. */
export function splitForWhitening(
  groups: readonly IndexedGroup[],
  index: TraceIndex,
  seed: number,
): Record<"sample" | "rest", IndexedGroup[]> {
  const random = seededRandom("whitening", seed);
  const lots = groups.flatMap(({ members }) => members.map((at) => ({ at, lot: random() })));
  const chosen = new Set<number>();
  let characters = 0;
  for (const { at } of lots.sort((a, b) => a.lot - b.lot)) {
    if (chosen.size >= WHITENING_SAMPLE.traces && characters >= WHITENING_SAMPLE.characters) break;
    chosen.add(at);
    characters += index.charactersAt(at);
  }
  const part = (wanted: boolean): IndexedGroup[] =>
    groups
      .map((group) => ({ ...group, members: group.members.filter((at) => chosen.has(at) === wanted) }))
      .filter(({ members }) => members.length > 0);
  return { sample: part(true), rest: part(false) };
}

/** A new head's features, from a sample of visits. Those are set aside, so that the backbone need not run again. */
export async function featuresFrom(
  sample: AsyncIterable<Visit>,
  { width, size, seed }: { width: number; size: number; seed: number },
  reporter: Reporter,
): Promise<{ features: FeatureMap; again: Generator<Visit>; discard: () => void }> {
  const file = new ScratchFile();
  const kept: (Omit<Visit, "chunks"> & { extents: Extent[] })[] = [];
  const restore = (extent: Extent): Tensor => ({
    data: new Float32Array(file.read(extent).buffer),
    dims: [extent.length / (4 * width), width],
  });
  function* again(): Generator<Visit> {
    for (const { extents, ...visit } of kept) yield { ...visit, chunks: extents.map(restore) };
  }
  function* states(): Generator<Tensor> {
    for (const { chunks } of again()) yield* chunks;
  }

  let rows = 0;
  for await (const { chunks, ...visit } of sample) {
    kept.push({ ...visit, extents: chunks.map(({ data }) => file.add(bytesOf(data))) });
    for (const { dims } of chunks) rows += dims[0]!;
  }
  if (rows === 0) throw new UserError("The input has no response tokens that this model can count.");
  if (rows < width) {
    reporter.warn(`Only ${counted(rows, "token")} were counted, so nearly everything will look new to this head.`);
  }
  reporter.progress({ stage: "Whitening the states" });
  const features = drawFeatures(await fitWhitening(states, width), size, seed);
  return { features, again: again(), discard: () => file.close() };
}
