import { z } from "zod";
import { readTensor } from "../../tensor/safetensors";
import type { Tensor } from "../../tensor/tensor";
import { buildFeatures, featureCount, featureTensors, readFeatures, type FeatureMap } from "./features";
import type { FitRecord, Head } from "../head";
import { coinCounter, loadNetwork } from "../network";
import { encodeOwnFile, fingerprintsTensor, type OwnFile } from "../own-file";

const HEAD_FORMAT_VERSION = 1;
export const STORED_AS = "fourier-ridge";
/** The prior counts as one visit. */
const OFFSET = 1;

const schema = z.object({
  backbone: z.object({ name: z.string(), fingerprint: z.string() }),
  offset: z.number(),
  sharpness: z.number().positive(),
  fit: z.looseObject({ visit_weight: z.number(), traces: z.number().optional() }),
});

/** `readout` is [features, coins]. */
export function fourierHead(features: FeatureMap, readout: Tensor, fit: FitRecord): Head {
  const width = features.mean.dims[0]!;
  return {
    width,
    coins: readout.dims[1]!,
    offset: OFFSET,
    fit,
    load: () =>
      loadNetwork(width, (graph, states) =>
        graph.op("MatMul", [buildFeatures(graph, states, features), graph.constant(readout)]),
      ).then(coinCounter),
  };
}

export function encodeHead(
  features: FeatureMap,
  readout: Tensor,
  { backbone, visited, traces, visitWeight }: FitRecord,
  details: { seed: number; visits: number; prior_precision: number },
): Buffer {
  const fit = { ...details, traces, visit_weight: visitWeight };
  const { sharpness } = features;
  const metadata = { version: HEAD_FORMAT_VERSION, recipe: STORED_AS, backbone, offset: OFFSET, sharpness, fit };
  return Buffer.concat(
    encodeOwnFile({ ...featureTensors(features), readout, visited: fingerprintsTensor(visited) }, metadata),
  );
}

export function readFourierHead(file: OwnFile): Head {
  const { backbone, offset, sharpness, fit } = file.metadata(schema, HEAD_FORMAT_VERSION);
  const features = readFeatures(file, sharpness);
  const readout = readTensor(file.tensor("readout", featureCount(features), "any"));
  const visited = file.fingerprints("visited");
  const record = { backbone, visitWeight: fit.visit_weight, traces: fit.traces, visited };
  return { ...fourierHead(features, readout, record), offset };
}
