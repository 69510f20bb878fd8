import { existsSync } from "node:fs";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { sum } from "../../method/statistics";
import { readBytes } from "../../model/tensor/safetensors";
import type { Tensor } from "../../model/tensor/tensor";
import { readWhitening, type Whitening } from "./features";
import type { VisitedTrace } from "../counter";
import { OwnFile } from "../own-file";

const VISITS_FORMAT_VERSION = 1;
export const VISITS = ".visits";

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
const schema = z.object({ of: z.string(), visits: z.number() });

/** The traces that a head has counted, or an even sample of them, with their states. */
export interface Visits {
  whitening: Whitening;
  traces: VisitedTrace[];
  /** The share of all visits that is kept. */
  share: number;
  /** [counted tokens of all the traces, width], not scaled to length 1. */
  directions(): Tensor;
}

/** Null where the head has none beside it. */
export function readVisitsBeside(head: string, fingerprint: string): Visits | null {
  const path = head + VISITS;
  if (!existsSync(path)) return null;
  const file = new OwnFile(path, "visits");
  const { of: owner, visits: total } = file.metadata(schema, VISITS_FORMAT_VERSION);
  if (owner !== fingerprint)
    throw new UserError(`${path} belongs to another head than ${head}. Delete it, or fit the head again.`);
  const whitening = readWhitening(file);
  const traces = file.json("traces", z.array(traceSchema));
  const rowsOf = ({ counted }: VisitedTrace): number => counted.filter(Boolean).length;
  const stored = file.tensor("directions", sum(traces.map(rowsOf)), whitening.mean.dims[0]!);
  return {
    whitening,
    traces,
    share: total > 0 ? sum(traces.map((trace) => trace.times * rowsOf(trace))) / total : 1,
    // Each direction was scaled to fill a byte around 128.
    directions: () => ({ data: new Float32Array(readBytes(stored)).map((byte) => byte - 128), dims: stored.shape }),
  };
}
