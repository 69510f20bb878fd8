import type { Graph, Value } from "../../model/tensor/graph";
import { readBytes, readTensor } from "../../model/tensor/safetensors";
import type { Tensor } from "../../model/tensor/tensor";
import { loadNetwork, type Network } from "../network";
import type { OwnFile } from "../own-file";

/** A state's direction is the state less the mean, whitened, and scaled to length 1. */
export interface Whitening {
  /** [width] */
  mean: Tensor;
  /** [width, width] */
  whitening: Tensor;
}

/**
 * Random Fourier features of a state's direction. The dot product of two states' features is about
 * exp(sharpness × (cos − 1)), where cos is the cosine between their directions.
 */
export interface FeatureMap extends Whitening {
  /** [width, frequencies / 8]: the frequencies are ±1, packed a bit each, highest bit first. */
  signs: Tensor<Uint8Array>;
  sharpness: number;
}

export function readWhitening(file: OwnFile): Whitening {
  const mean = readTensor(file.tensor("mean", "any"));
  return { mean, whitening: readTensor(file.tensor("whitening", mean.dims[0]!, mean.dims[0]!)) };
}

export function readFeatures(file: OwnFile, sharpness: number): FeatureMap {
  const whitening = readWhitening(file);
  const signs = file.tensor("signs", whitening.mean.dims[0]!, "any");
  return { ...whitening, signs: { data: readBytes(signs), dims: signs.shape }, sharpness };
}

/** A cosine and a sine for each frequency. */
export function featureCount({ signs }: FeatureMap): number {
  return 2 * 8 * signs.dims[1]!;
}

function frequenciesOf({ signs, sharpness }: FeatureMap): Tensor {
  const scale = Math.sqrt(sharpness);
  const data = new Float32Array(8 * signs.data.length);
  for (let bit = 0; bit < data.length; bit++) data[bit] = signs.data[bit >> 3]! & (0x80 >> (bit & 7)) ? scale : -scale;
  return { data, dims: [signs.dims[0]!, 8 * signs.dims[1]!] };
}

function buildDirections(graph: Graph, states: Value, { mean, whitening }: Whitening): Value {
  const centred = graph.op("Sub", [states, graph.constant(mean)]);
  return graph.op("LpNormalization", [graph.op("MatMul", [centred, graph.constant(whitening)])], { axis: 1, p: 2 });
}

export function loadDirections(whitening: Whitening): Promise<Network> {
  return loadNetwork(whitening.mean.dims[0]!, (graph, states) => buildDirections(graph, states, whitening));
}

export function buildFeatures(graph: Graph, states: Value, map: FeatureMap): Value {
  const angles = graph.op("MatMul", [buildDirections(graph, states, map), graph.constant(frequenciesOf(map))]);
  const waves = graph.op("Concat", [graph.op("Cos", [angles]), graph.op("Sin", [angles])], { axis: 1 });
  return graph.op("Mul", [waves, graph.scalar(Math.sqrt(2 / featureCount(map)))]);
}
