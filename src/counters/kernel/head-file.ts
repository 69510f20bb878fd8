/**
 * A kernel head's file. `schema` has its JSON, where `batches` are the sets of visits that were added, and `stages` say
 * which of them each step of a run was scored against. With V for a view's number, its tensors are:
 *
 *     views.V.first.mean, .axes    [hidden], [hidden, 256]     the map before the smoothing
 *     views.V.second.mean, .axes   [256], [256, dimensions]    the map after it
 *     views.V.points               [stored, dimensions]        the visits, times 127, as signed bytes
 *     views.V.overlaps             [stored]                    what each visit's weight is divided by
 *     masses, halves               [stored]                    how many visits a row stands for, and its half
 *     owners, traces               [stored], JSON              the trace that each came from
 *     excerpts                     [stored, 104]               the text around each
 *
 * `fit --alone` leaves out the excerpts, and the traces' places, groups and questions.
 */
import { z } from "zod";
import { fingerprint } from "../../common/digest";
import { readBytes, readTensor } from "../../model/tensor/safetensors";
import { bytesOf } from "../../model/tensor/tensor";
import type { FitRecord } from "../head";
import { encodeOwnFile, fingerprintsTensor, jsonTensor, type OwnFile, type Tensors } from "../own-file";
import { visitsIn, type Count } from "./count";
import { RECIPE } from "./counter";
import { EXCERPT_BYTES } from "./excerpts";
import { dimensionsOf, readViews, viewSchema } from "../views";

const HEAD_FORMAT_VERSION = 2;

const whole = z.int().nonnegative();
const schema = z.object({
  backbone: z.object({ name: z.string(), fingerprint: z.string() }),
  views: z.array(viewSchema).min(1),
  resolution: z.number().positive(),
  capacity: whole,
  half_life: z.number().positive().nullable(),
  has_text: z.boolean(),
  step: z.number().nullable(),
  thinnings: whole,
  batches: z.array(z.object({ id: z.string(), visits: whole, traces: whole })),
  stages: z.array(
    z.object({
      fingerprint: z.string(),
      leaves_out: z.boolean(),
      batches: whole,
      step: z.number().nullable(),
      thinnings: whole,
    }),
  ),
  fit: z.object({ seed: z.number(), traces: z.number().optional() }),
});
const tracesSchema = z.array(
  z.object({
    fingerprint: z.string(),
    place: z.string(),
    group: z.string(),
    step: z.number().optional(),
    prompt: z.string(),
    times: whole,
    batch: whole,
  }),
);

/** Heads whose points can be compared have the same. */
export function projectionFingerprint({ views, resolution }: Pick<Count, "views" | "resolution">): string {
  return fingerprint(
    String(resolution),
    ...views.flatMap(({ first, second }) => [first, second].map(({ axes }) => bytesOf(axes.data))),
  );
}

/** `owner` is for a count that a scoring has set aside. */
export function encodeCount(
  count: Count,
  { backbone, visited, traces }: Omit<FitRecord, "visitWeight">,
  owner?: string,
): Uint8Array[] {
  const { views, stored, hasText } = count;
  const size = stored.masses.length;
  const tensors: Tensors = {
    masses: { data: stored.masses, dims: [size] },
    halves: { data: stored.halves, dims: [size] },
    owners: { data: stored.owners, dims: [size] },
    // Parsed, so that the keys have one order whether or not the count was resumed.
    traces: jsonTensor(
      tracesSchema.parse(
        hasText ? stored.traces : stored.traces.map((trace) => ({ ...trace, place: "", group: "", prompt: "" })),
      ),
    ),
    visited: fingerprintsTensor(visited),
    ...(hasText && { excerpts: { data: stored.excerpts, dims: [size, EXCERPT_BYTES] } }),
  };
  views.forEach((view, at) => {
    for (const map of ["first", "second"] as const) {
      tensors[`views.${at}.${map}.mean`] = view[map].mean;
      tensors[`views.${at}.${map}.axes`] = view[map].axes;
    }
    tensors[`views.${at}.points`] = { data: stored.points[at]!, dims: [size, dimensionsOf(view)] };
    tensors[`views.${at}.overlaps`] = { data: stored.overlaps[at]!, dims: [size] };
  });
  return encodeOwnFile(tensors, {
    version: HEAD_FORMAT_VERSION,
    recipe: RECIPE,
    of: owner,
    backbone,
    offset: 1,
    views: views.map(({ layer, smoothing, radius }) => ({ layer, smoothing, radius })),
    resolution: count.resolution,
    capacity: count.capacity,
    half_life: count.halfLife,
    has_text: hasText,
    step: count.step,
    thinnings: count.thinnings,
    batches: count.batches,
    stages: schema.shape.stages.parse(count.stages.map((stage) => ({ ...stage, leaves_out: stage.leavesOut }))),
    fit: { seed: count.seed, visits: visitsIn(count), traces, visit_weight: 1 },
  });
}

export function readCount(file: OwnFile): { count: Count; fit: FitRecord } {
  const {
    backbone,
    fit,
    half_life: halfLife,
    has_text: hasText,
    ...metadata
  } = file.metadata(schema, HEAD_FORMAT_VERSION);
  const views = readViews(file, metadata.views);
  const masses = readTensor(file.tensor("masses", "any")).data;
  const size = masses.length;
  const bytes = (name: string, ...shape: number[]): Uint8Array<ArrayBuffer> =>
    new Uint8Array(readBytes(file.tensor(name, size, ...shape)));
  const stored = {
    points: views.map((view, at) => new Int8Array(bytes(`views.${at}.points`, dimensionsOf(view)).buffer)),
    overlaps: views.map((_, at) => readTensor(file.tensor(`views.${at}.overlaps`, size)).data),
    masses,
    halves: bytes("halves"),
    owners: new Int32Array(bytes("owners").buffer),
    excerpts: hasText ? bytes("excerpts", EXCERPT_BYTES) : new Uint8Array(size * EXCERPT_BYTES),
    traces: file.json("traces", tracesSchema),
  };
  const stages = metadata.stages.map(({ leaves_out: leavesOut, ...stage }) => ({ ...stage, leavesOut }));
  return {
    count: { ...metadata, views, stored, stages, halfLife, hasText, seed: fit.seed },
    fit: { backbone, visitWeight: 1, traces: fit.traces, visited: file.fingerprints("visited") },
  };
}
