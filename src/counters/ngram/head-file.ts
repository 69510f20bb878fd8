/**
 * An ngram head's file. `schema` has its JSON, where `age` is the number of half-lives that have passed, and a trace's
 * text is kept if its fingerprint is below `text_limit`. Its tensors are:
 *
 *     counts    [sequences, 4]   in fp64: a 53-bit hash, the count in each half, and `lost` when it was added
 *     traces    JSON             the kept traces' counted text and places; `fit --alone` keeps none
 *     members   JSON             what it takes to leave each trace of a first step out of its own count
 *
 * Sequences are forgotten by their count plus their `lost`, so that a phrase which becomes common late can stay.
 */
import { z } from "zod";
import { NGRAM_RECIPE } from "../../common/wording-only";
import { readBytes } from "../../model/tensor/safetensors";
import type { FitRecord } from "../head";
import { encodeOwnFile, fingerprintsTensor, jsonTensor, type OwnFile } from "../own-file";
import type { Count } from "./count";
import { NO_LIMIT } from "./kept-text";
import { COLUMNS, Table } from "./table";

const HEAD_FORMAT_VERSION = 1;

const whole = z.int().nonnegative();
const half = z.literal([0, 1]);
const schema = z.object({
  backbone: z.object({ name: z.string(), fingerprint: z.string() }),
  capacity: whole,
  half_life: z.number().positive().nullable(),
  has_text: z.boolean(),
  text_limit: z.string(),
  lost: z.number().nonnegative(),
  age: z.number(),
  step: z.number().nullable(),
  batches: whole,
  stages: z.array(
    z.object({ fingerprint: z.string(), leaves_out: z.boolean(), batches: whole, visits: whole, age: z.number() }),
  ),
  fit: z.object({ seed: z.number(), visits: whole, traces: z.number().optional() }),
});
const tracesSchema = z.array(
  z.object({
    fingerprint: z.string(),
    place: z.string(),
    group: z.string(),
    step: z.number().optional(),
    prompt: z.string(),
    times: whole,
    half,
    batch: whole,
    age: z.number(),
    tokens: whole,
    parts: z.array(z.string()),
  }),
);
const membersSchema = z.array(z.tuple([z.string(), z.string(), half, whole]));

/** `owner` is for a count that a scoring has set aside. */
export function encodeCount(
  count: Count,
  { backbone, visited, traces }: Omit<FitRecord, "visitWeight">,
  owner?: string,
): Uint8Array[] {
  const { table, text, stages, seed, visits } = count;
  const tensors = {
    counts: { data: table.rows, dims: [table.size, COLUMNS] },
    // Parsed, so that the keys have one order whether or not the count was resumed.
    traces: jsonTensor(tracesSchema.parse(text?.traces ?? [])),
    members: jsonTensor(stages.some(({ leavesOut }) => leavesOut) ? count.members : []),
    visited: fingerprintsTensor(visited),
  };
  return encodeOwnFile(tensors, {
    version: HEAD_FORMAT_VERSION,
    recipe: NGRAM_RECIPE,
    of: owner,
    backbone,
    offset: 1,
    capacity: count.capacity,
    half_life: count.halfLife,
    has_text: text !== null,
    text_limit: text?.limit ?? NO_LIMIT,
    lost: table.lost,
    age: count.age,
    step: count.step,
    batches: count.batches,
    stages: schema.shape.stages.parse(stages.map((stage) => ({ ...stage, leaves_out: stage.leavesOut }))),
    fit: { seed, visits, traces, visit_weight: 1 },
  });
}

export function readCount(file: OwnFile): { count: Count; fit: FitRecord } {
  const metadata = file.metadata(schema, HEAD_FORMAT_VERSION);
  const { backbone, fit, capacity, age, step, batches } = metadata;
  const counts = file.tensor("counts", "any", COLUMNS);
  if (counts.dtype !== "F64") throw file.damage("its counts are not in fp64");
  return {
    count: {
      ...{ capacity, age, step, batches },
      table: new Table(new Float64Array(new Uint8Array(readBytes(counts)).buffer), metadata.lost),
      text: metadata.has_text ? { traces: file.json("traces", tracesSchema), limit: metadata.text_limit } : null,
      members: file.json("members", membersSchema),
      halfLife: metadata.half_life,
      seed: fit.seed,
      visits: fit.visits,
      stages: metadata.stages.map(({ leaves_out: leavesOut, ...stage }) => ({ ...stage, leavesOut })),
    },
    fit: { backbone, visitWeight: 1, traces: fit.traces, visited: file.fingerprints("visited") },
  };
}
