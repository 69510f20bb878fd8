import type { Tensor } from "../../tensor/tensor";
import { featureCount, type FeatureMap } from "./features";

export const COINS = 20;

/** All that a head's visits come to. More can be added at any time. */
export interface Sums {
  features: FeatureMap;
  seed: number;
  /** How many have been counted. The next one's coins follow from this and the seed, so no coins are used twice. */
  visits: number;
  /** ΦᵀΦ, [features, features] */
  gram: Tensor;
  /** CᵀΦ, [coins, features] */
  coinSums: Tensor;
  /** The last solution, which the next one starts from: [coins, features]. */
  weights: Tensor;
  priorPrecision: number;
}

export function emptySums(features: FeatureMap, seed: number): Sums {
  const size = featureCount(features);
  const zeros = (rows: number): Tensor => ({ data: new Float32Array(rows * size), dims: [rows, size] });
  return {
    features,
    seed,
    visits: 0,
    gram: zeros(size),
    coinSums: zeros(COINS),
    weights: zeros(COINS),
    priorPrecision: 1,
  };
}
