import type { Device } from "../devices/options";
import { holdsCache } from "../forward/cache";
import type { Graph, Value } from "../tensor/graph";
import type { Structure } from "./structure";

/** The tables hold this step's positions only, so a long context costs nothing until it is used. */
function rotate(graph: Graph, architecture: Structure, layer: number, x: Value, heads: number): Value {
  const { shape, rotaryFrequencies, otherRotary } = architecture;
  const isOther = otherRotary?.layers.includes(layer);
  const pairs = (isOther ? otherRotary?.frequencies : rotaryFrequencies)?.length;
  if (!pairs) return x;
  const tables = ["cos", "sin"].map((name) => graph.input(isOther ? `other_${name}` : name, ["rows", pairs]));
  const inputs = [graph.reshape(x, 1, -1, heads * shape.headSize), graph.integers(0), ...tables];
  const part = 2 * pairs < shape.headSize && { rotary_embedding_dim: 2 * pairs };
  return graph.op("com.microsoft.RotaryEmbedding", inputs, { num_heads: heads, ...part });
}

/** The cached keys or values with the fresh ones after them: [tokens, sequences, heads, head size]. */
function withPast(graph: Graph, { shape }: Structure, device: Device, slot: number, fresh: Value): Value {
  let past = graph.input(`past${slot}`, ["cached", "cached_sequences", shape.kvHeads, shape.headSize]);
  if (holdsCache(device)) {
    past = graph.op("Gather", [past, graph.input("kept_tokens", ["kept"], "int32")], { axis: 0 });
    past = graph.op("Gather", [past, graph.input("kept_sequences", ["sequences"], "int32")], { axis: 1 });
  }
  const all = graph.op("Concat", [past, fresh], { axis: 0 });
  graph.output(`present${slot}`, holdsCache(device) ? all : fresh);
  return all;
}

/**
 * Attention under a mask, so that one step can hold several branches of a prefix tree. It is made of plain operators,
 * which every device has. The runtime's GroupQueryAttention is no faster, and on WebGPU has been seen to be wrong.
 */
export function attention(
  graph: Graph,
  architecture: Structure,
  device: Device,
  layer: number,
  projections: Value[],
): Value {
  const { heads, kvHeads, headSize } = architecture.shape;
  const reshape = (x: Value, input: string): Value => graph.op("Reshape", [x, graph.input(input, [4], "int64")]);
  const transpose = (x: Value, ...perm: number[]): Value => graph.op("Transpose", [x], { perm });
  const [query, ...fresh] = projections.map((x, index) =>
    reshape(index < 2 ? rotate(graph, architecture, layer, x, index === 0 ? heads : kvHeads) : x, "step_shape"),
  );
  const [keys, values] = fresh.map((x, index) => withPast(graph, architecture, device, 2 * layer + index, x));
  // The CPU multiplies by the cache where it lies.
  const timesCache = (x: Value, cache: Value, transB: 0 | 1): Value =>
    device === "cpu"
      ? graph.op("com.microsoft.FusedMatMul", [x, cache], { transBatchB: 1, transB })
      : graph.op("MatMul", [x, transpose(cache, 1, 2, ...(transB ? [3, 0] : [0, 3]))]);

  const scaled = graph.op("Mul", [query!, graph.scalar(architecture.attentionScale ?? headSize ** -0.5)]);
  // The heads that share a key head are multiplied as one taller matrix.
  const grouped = graph.reshape(transpose(scaled, 1, 2, 0, 3), 0, kvHeads, -1, headSize);
  const mask = graph.input(architecture.window?.layers.includes(layer) ? "window_mask" : "mask", ["tokens", "keys"]);
  const scores = graph.op("Add", [reshape(timesCache(grouped, keys!, 1), "score_shape"), mask]);
  const shares = reshape(graph.op("Softmax", [scores], { axis: -1 }), "grouped_shape");
  const context = graph.reshape(timesCache(shares, values!, 0), 0, heads, -1, headSize);
  return graph.reshape(transpose(context, 2, 0, 1, 3), -1, heads * headSize);
}
