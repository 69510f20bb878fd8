/**
 * A head that an earlier release fitted: a Coin Flipping Network that is a ridge regression on random Fourier features.
 * Its tensors are `mean` [hidden], `whitening` [hidden, hidden], `readout` [features, coins] and `signs`
 * [hidden, features / 16], packed as by numpy.packbits with a set bit for +1. For a hidden state h, its outputs are:
 *
 *     z = normalise((h − mean) · whitening)
 *     a = √sharpness × z · signs
 *     f = √(2 / features) × [cos a, sin a] · readout
 */
import { z } from "zod";
import { UserError } from "../../common/errors";
import { readTensor } from "../../model/tensor/safetensors";
import type { Head } from "../head";
import { headFingerprint } from "../identity";
import { coinCounter, loadNetwork } from "../network";
import type { OwnFile } from "../own-file";
import { buildFeatures, featureCount, readFeatures } from "./features";
import { loadKeptVisits } from "./sources";
import { readVisitsBeside, VISITS, type Visits } from "./visits";

const FORMAT_VERSION = 1;

/** What follows its path in the names of the files beside it. Only the Python package reads the sums. */
export const FOURIER_SIDE_FILES = [".sums", VISITS];

const schema = z.object({
  backbone: z.object({ name: z.string(), fingerprint: z.string() }),
  offset: z.number(),
  sharpness: z.number().positive(),
  fit: z.looseObject({ visit_weight: z.number(), traces: z.number().optional() }),
});

export const isFourier = (file: OwnFile): boolean => file.noted("recipe") === "fourier-ridge";

export function readFourierHead(file: OwnFile): Head {
  const { backbone, offset, sharpness, fit } = file.metadata(schema, FORMAT_VERSION);
  const features = readFeatures(file, sharpness);
  /** [features, coins] */
  const readout = readTensor(file.tensor("readout", featureCount(features), "any"));
  const width = features.mean.dims[0]!;
  const keptTraces = (): Visits | null => readVisitsBeside(file.path, headFingerprint({ name: "", file: file.path }));
  return {
    width,
    coins: readout.dims[1]!,
    offset,
    fit: { backbone, visitWeight: fit.visit_weight, traces: fit.traces, visited: file.fingerprints("visited") },
    learnsElsewhere:
      "is a fourier head, which still scores. Only the Python package adds visits to it. Run " +
      "python -m merci_trainer.replay ROLLOUTS --model MODEL --head HEAD --online --out FOLDER, or fit a new head on all the rollouts",
    load: () =>
      loadNetwork(width, (graph, states) =>
        graph.op("MatMul", [buildFeatures(graph, states, features), graph.constant(readout)]),
      ).then(coinCounter),
    keptTraces,
    loadVisits() {
      const visits = keptTraces();
      if (visits?.traces.length) return loadKeptVisits(visits);
      throw new UserError(
        `The states that this head has seen are not stored in ${file.path + VISITS}. Fit the head again to store them.`,
      );
    },
  };
}
