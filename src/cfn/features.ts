import type { Graph, Value } from "../model/graph";
import type { Tensor } from "../model/tensor";

/**
 * Random Fourier features of the whitened state, scaled to length 1. The dot product of two states' features is
 * about exp(sharpness × (cos − 1)), where cos is the cosine between the whitened states.
 */
export interface FeatureMap {
  /** [width] */
  mean: Tensor;
  /** [width, width] */
  whitening: Tensor;
  /** [width, frequencies / 8]: the frequencies are ±1, packed a bit each, highest bit first. */
  signs: Tensor<Uint8Array>;
  sharpness: number;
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

export function buildFeatures(graph: Graph, states: Value, map: FeatureMap): Value {
  const centred = graph.op("Sub", [states, graph.constant(map.mean)]);
  const whitened = graph.op("MatMul", [centred, graph.constant(map.whitening)]);
  const direction = graph.op("LpNormalization", [whitened], { axis: 1, p: 2 });
  const angles = graph.op("MatMul", [direction, graph.constant(frequenciesOf(map))]);
  const waves = graph.op("Concat", [graph.op("Cos", [angles]), graph.op("Sin", [angles])], { axis: 1 });
  return graph.op("Mul", [waves, graph.scalar(Math.sqrt(2 / featureCount(map)))]);
}
