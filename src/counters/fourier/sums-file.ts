import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { readTensor } from "../../tensor/safetensors";
import type { Tensor } from "../../tensor/tensor";
import { featureCount, featureTensors, readFeatures } from "./features";
import { encodeOwnFile, OwnFile } from "../own-file";
import { CHECKPOINT_HEAD } from "../training-folder";
import { STORED_AS } from "./head-file";
import { COINS, type Sums } from "./sums";

const SUMS_FORMAT_VERSION = 1;
export const SUMS = ".sums";
const CHECKPOINT_SUMS = "merci.sums.safetensors";
const TILE = 64;

const schema = z.object({
  of: z.string(),
  seed: z.number(),
  visits: z.number(),
  sharpness: z.number().positive(),
  prior_precision: z.number().positive(),
});

const checkpointHeadSchema = z.object({
  sharpness: z.number().positive(),
  fit: schema.pick({ seed: true, visits: true, prior_precision: true }),
});

/** The Gram matrix is symmetric, so each row is kept up to the diagonal. */
function lowerHalf({ data, dims }: Tensor): Tensor {
  const size = dims[0]!;
  const half = new Float32Array((size * (size + 1)) / 2);
  for (let row = 0; row < size; row++) half.set(data.subarray(row * size, row * size + row + 1), (row * (row + 1)) / 2);
  return { data: half, dims: [half.length] };
}

function mirrored(half: Float32Array, size: number): Tensor {
  const data = new Float32Array(size * size);
  // A few columns at a time, so that the mirror's writes stay in the cache.
  for (let first = 0; first < size; first += TILE) {
    for (let row = first; row < size; row++) {
      const [start, last] = [(row * (row + 1)) / 2, Math.min(row, first + TILE - 1)];
      for (let column = first; column <= last; column++) {
        data[row * size + column] = data[column * size + row] = half[start + column]!;
      }
    }
  }
  return { data, dims: [size, size] };
}

/** `owner` is the fingerprint of the head that the sums solve to. */
export function encodeSums(sums: Sums, owner: string): Uint8Array[] {
  const { features, seed, visits, gram, coinSums, weights, priorPrecision } = sums;
  return encodeOwnFile(
    { ...featureTensors(features), gram: lowerHalf(gram), coin_sums: coinSums, weights },
    {
      version: SUMS_FORMAT_VERSION,
      recipe: STORED_AS,
      of: owner,
      seed,
      visits,
      sharpness: features.sharpness,
      prior_precision: priorPrecision,
    },
  );
}

export function readSums(file: OwnFile): { sums: Sums; owner: string } {
  const {
    of: owner,
    seed,
    visits,
    sharpness,
    prior_precision: priorPrecision,
  } = file.metadata(schema, SUMS_FORMAT_VERSION);
  const features = readFeatures(file, sharpness);
  const size = featureCount(features);
  const gram = mirrored(readTensor(file.tensor("gram", (size * (size + 1)) / 2)).data, size);
  const [coinSums, weights] = ["coin_sums", "weights"].map((name) => readTensor(file.tensor(name, COINS, size)));
  return { sums: { features, seed, visits, gram, coinSums: coinSums!, weights: weights!, priorPrecision }, owner };
}

/** A checkpoint's sums are whole and in fp64, and their features and their seed are in its head. */
function readCheckpointSums(file: OwnFile, head: OwnFile, fingerprint: string): { sums: Sums; owner: string } {
  const { sharpness, fit } = head.metadata(checkpointHeadSchema, Infinity);
  const features = readFeatures(head, sharpness);
  const size = featureCount(features);
  const coinSums = readTensor(file.tensor("coin_sums", size, COINS)).data;
  const byCoin = coinSums.map((_, at) => coinSums[(at % size) * COINS + Math.floor(at / size)]!);
  const sums = {
    features,
    seed: fit.seed,
    visits: fit.visits,
    gram: readTensor(file.tensor("gram", size, size)),
    coinSums: { data: byCoin, dims: [COINS, size] },
    weights: { data: new Float32Array(COINS * size), dims: [COINS, size] },
    priorPrecision: fit.prior_precision,
  };
  // The first release did not note whose they are.
  return { sums, owner: file.noted("of") ?? fingerprint };
}

/** The sums beside one of our heads. */
export function sumsOf(file: OwnFile, fingerprint: string): Sums {
  const head = file.path;
  const inCheckpoint = basename(head) === CHECKPOINT_HEAD && !existsSync(head + SUMS);
  const path = inCheckpoint ? join(dirname(head), CHECKPOINT_SUMS) : head + SUMS;
  const remedy = "so visits cannot be added to it. Restore that file, or fit a head on all the rollouts at once.";
  if (!existsSync(path)) throw new UserError(`${head} has no ${path} beside it, ${remedy}`);
  const beside = new OwnFile(path, "sums");
  const { sums, owner } = inCheckpoint ? readCheckpointSums(beside, file, fingerprint) : readSums(beside);
  if (owner !== fingerprint) throw new UserError(`${path} belongs to another head than ${head}, ${remedy}`);
  return sums;
}
