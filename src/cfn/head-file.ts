import { z } from "zod";
import { UserError } from "../common/errors";
import { writeAtomically } from "../common/files";
import { encodeSafetensors, readBytes, readTensor, type Safetensors, type StoredTensor } from "../model/safetensors";
import type { Tensor } from "../model/tensor";
import { buildFeatures, type FeatureMap } from "./features";
import type { Head } from "./head";

/** The safetensors metadata key that makes a head ours. It holds JSON. */
export const METADATA_KEY = "merci";
const HEAD_FORMAT_VERSION = 1;
const FINGERPRINT_BYTES = 8;

const metadataSchema = z.object({
  backbone: z.object({ name: z.string(), fingerprint: z.string() }),
  offset: z.number(),
  sharpness: z.number().positive(),
  fit: z.looseObject({ visit_weight: z.number() }),
});

export interface FittedHead {
  features: FeatureMap;
  /** [features, coins] */
  readout: Tensor;
  backbone: { name: string; fingerprint: string };
  visited: readonly string[];
  fit: { seed: number; traces: number; visits: number; prior_precision: number; visit_weight: number };
}

export async function writeHead(
  path: string,
  { features, readout, backbone, visited, fit }: FittedHead,
): Promise<void> {
  const { mean, whitening, signs, sharpness } = features;
  const metadata = { version: HEAD_FORMAT_VERSION, recipe: "fourier-ridge", backbone, offset: 1, sharpness, fit };
  const visitedBytes = { data: Buffer.from(visited.join(""), "hex"), dims: [visited.length, FINGERPRINT_BYTES] };
  const tensors = { mean, whitening, signs, readout, visited: visitedBytes };
  await writeAtomically(path, encodeSafetensors(tensors, { [METADATA_KEY]: JSON.stringify(metadata) }));
}

function readMetadata(text: string, path: string): z.infer<typeof metadataSchema> {
  try {
    const metadata = JSON.parse(text) as { version: number };
    if (metadata.version > HEAD_FORMAT_VERSION) {
      throw new UserError(
        `${path} has head format ${metadata.version}, and this release reads up to ${HEAD_FORMAT_VERSION}. ` +
          "Update Merci Lens.",
      );
    }
    return metadataSchema.parse(metadata);
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`The metadata of ${path} is damaged. Fit the head again.`);
  }
}

export function readOwnHead(file: Safetensors, path: string): Head {
  const { backbone, offset, sharpness, fit } = readMetadata(file.metadata[METADATA_KEY]!, path);
  const stored = (name: string, ...shape: (number | "any")[]): StoredTensor => {
    const tensor = file.tensors.get(name);
    if (tensor?.shape.length === shape.length && shape.every((size, i) => size === "any" || size === tensor.shape[i])) {
      return tensor;
    }
    throw new UserError(`The tensor ${name} of ${path} is missing or has the wrong shape. Fit the head again.`);
  };
  const signs = stored("signs", "any", "any");
  const [width, signBytes] = signs.shape as [number, number];
  const readout = readTensor(stored("readout", 16 * signBytes, "any"));
  const features = {
    mean: readTensor(stored("mean", width)),
    whitening: readTensor(stored("whitening", width, width)),
    signs: { data: readBytes(signs), dims: signs.shape },
    sharpness,
  };
  const visited = readBytes(stored("visited", "any", FINGERPRINT_BYTES)).toString("hex");
  return {
    width,
    coins: readout.dims[1]!,
    offset,
    fit: { backbone, visitWeight: fit.visit_weight, visited: new Set(visited.match(/.{16}/g)) },
    build: (graph, states) => graph.op("MatMul", [buildFeatures(graph, states, features), graph.constant(readout)]),
  };
}
