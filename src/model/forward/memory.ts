import { freemem, totalmem } from "node:os";
import { range } from "d3-array";
import type { Placement, Precision } from "../devices/options";
import type { Model } from "./model";
import { graphOf } from "./stage";

const GIGABYTE = 1e9;
/** In int8, the runtime copies our bytes, and then arranges them for the processor. */
const BYTES_PER_WEIGHT: Record<Precision, number> = { fp32: 4, fp16: 2, int8: 3 };
/** The rest is for the key/value cache, activations and other programs. */
const SHARE_FOR_WEIGHTS = 0.7;

/** What loading the layers takes of this machine's memory. Shards that are converted and then joined count twice. */
export function weightGigabytes(model: Model, placement: Placement): number {
  const { convertedBytes } = graphOf(model, range(model.architecture.shape.layers), placement);
  return Math.max(convertedBytes, model.weights.layerParameters() * BYTES_PER_WEIGHT[placement.precision]) / GIGABYTE;
}

/** The machine's memory, or its container's. */
export function totalGigabytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity) / GIGABYTE;
}

/** What weights may take now. */
export function spareGigabytes(): number {
  // macOS counts its file cache as used, so what it calls free says little.
  const free = process.platform === "darwin" ? 0.75 * totalmem() : freemem();
  return SHARE_FOR_WEIGHTS * Math.min(totalGigabytes(), free / GIGABYTE);
}
