import { existsSync } from "node:fs";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { seededRandom } from "../../common/random";
import { largestOf } from "../../merci/statistics";
import { readBytes } from "../../tensor/safetensors";
import { allRows, type Tensor } from "../../tensor/tensor";
import { readWhitening, type Whitening } from "./features";
import type { VisitedTrace } from "../counter";
import { encodeOwnFile, jsonTensor, OwnFile } from "../own-file";

const VISITS_FORMAT_VERSION = 1;
export const VISITS = ".visits";
const MAX_BYTES = 128e6;
/** Roughly what a token's id and text take. */
const TOKEN_BYTES = 16;

const traceSchema = z.object({
  fingerprint: z.string(),
  /** "file.jsonl, line 3" */
  place: z.string(),
  group: z.string(),
  step: z.number().optional(),
  prompt: z.string(),
  promptIds: z.array(z.number()),
  ids: z.array(z.number()),
  pieces: z.array(z.string()),
  counted: z.array(z.boolean()),
  times: z.number(),
});
const schema = z.object({ of: z.string(), seed: z.number(), visits: z.number(), cutoff: z.number() });

interface Entry {
  trace: VisitedTrace;
  /** A row for each counted token: its direction, scaled to fill a byte around 128. */
  directions: Uint8Array;
  lot: number;
}

function toBytes(chunks: readonly Tensor[]): Uint8Array {
  const rows = chunks.flatMap(allRows).map((row) => {
    const scale = 127 / (largestOf(row.map(Math.abs)) || 1);
    return new Uint8Array(row.map((value) => 128 + Math.round(value * scale)));
  });
  return Buffer.concat(rows);
}

function bytesOf({ trace, directions }: Entry): number {
  return directions.length + trace.prompt.length + TOKEN_BYTES * (trace.ids.length + trace.promptIds.length);
}

/**
 * The traces that a head has counted, with their states. Each trace draws a lot, and where they do not all fit, those
 * with the lowest are kept: an even sample, in whatever order and over however many fits they came.
 */
export class Visits {
  private readonly entries = new Map<string, Entry>();
  private bytes = 0;
  /** No trace with this lot or a higher one is kept. */
  private cutoff = 1;
  /** All the visits, kept or not. */
  total = 0;

  constructor(
    readonly whitening: Whitening,
    private readonly seed: number,
    private readonly maxBytes = MAX_BYTES,
  ) {}

  get width(): number {
    return this.whitening.mean.dims[0]!;
  }

  get traces(): VisitedTrace[] {
    return [...this.entries.values()].map(({ trace }) => trace);
  }

  /** The share of all visits that is kept. */
  get share(): number {
    let kept = 0;
    for (const { trace, directions } of this.entries.values()) kept += (trace.times * directions.length) / this.width;
    return this.total > 0 ? kept / this.total : 1;
  }

  /** [counted tokens, width], not scaled to length 1. */
  directionsOf({ fingerprint }: VisitedTrace): Tensor {
    const { directions } = this.entries.get(fingerprint)!;
    const data = new Float32Array(directions).map((byte) => byte - 128);
    return { data, dims: [data.length / this.width, this.width] };
  }

  /** `directions` is asked only of a trace that is kept. */
  async add(trace: VisitedTrace, directions: () => Promise<Tensor[]>): Promise<void> {
    this.total += trace.times * trace.counted.filter(Boolean).length;
    const earlier = this.entries.get(trace.fingerprint);
    if (earlier) earlier.trace = { ...earlier.trace, times: earlier.trace.times + trace.times };
    else if (this.lotOf(trace) < this.cutoff) this.keep(traceSchema.parse(trace), toBytes(await directions()));
  }

  private lotOf({ fingerprint }: VisitedTrace): number {
    return seededRandom("visits", this.seed, fingerprint)();
  }

  private keep(trace: VisitedTrace, directions: Uint8Array): void {
    const entry = { trace, directions, lot: this.lotOf(trace) };
    // It would push out all the others.
    if (bytesOf(entry) > this.maxBytes / 2) return;
    this.entries.set(trace.fingerprint, entry);
    this.bytes += bytesOf(entry);
    while (this.bytes > this.maxBytes) {
      const highest = [...this.entries.values()].reduce((a, b) => (b.lot > a.lot ? b : a));
      this.entries.delete(highest.trace.fingerprint);
      this.bytes -= bytesOf(highest);
      this.cutoff = highest.lot;
    }
  }

  encode(owner: string): Uint8Array[] {
    const { mean, whitening } = this.whitening;
    const data = Buffer.concat([...this.entries.values()].map(({ directions }) => directions));
    return encodeOwnFile(
      {
        mean,
        whitening,
        directions: { data, dims: [data.length / this.width, this.width] },
        traces: jsonTensor(this.traces),
      },
      { version: VISITS_FORMAT_VERSION, of: owner, seed: this.seed, visits: this.total, cutoff: this.cutoff },
    );
  }

  /** Null where the head has none beside it. */
  static beside(head: string, fingerprint: string): Visits | null {
    const path = head + VISITS;
    if (!existsSync(path)) return null;
    const file = new OwnFile(path, "visits");
    const { of: owner, seed, visits: total, cutoff } = file.metadata(schema, VISITS_FORMAT_VERSION);
    if (owner !== fingerprint)
      throw new UserError(`${path} belongs to another head than ${head}. Delete it, or fit the head again.`);
    const visits = new Visits(readWhitening(file), seed);
    [visits.total, visits.cutoff] = [total, cutoff];
    const traces = file.json("traces", z.array(traceSchema));
    const rowsOf = ({ counted }: VisitedTrace): number => counted.filter(Boolean).length;
    const directions = readBytes(
      file.tensor(
        "directions",
        traces.reduce((rows, trace) => rows + rowsOf(trace), 0),
        visits.width,
      ),
    );
    let offset = 0;
    for (const trace of traces)
      visits.keep(trace, directions.subarray(offset, (offset += rowsOf(trace) * visits.width)));
    return visits;
  }
}
