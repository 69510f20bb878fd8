import type { Graph, Value } from "../graph";
import type { Weights } from "../weights";
import type { Shape } from "./architecture";

/** The parts that architectures are described with. Between blocks, values are [batch × tokens, width]. */
export class Blocks {
  /** [batch, tokens, -1]: what attention wants its inputs reshaped to. */
  private readonly sequenceShape: Value;
  private readonly lastPositions: Value;
  private readonly totalLength: Value;
  private rotaryTables: Value[] | undefined;

  constructor(
    readonly graph: Graph,
    private readonly weights: Weights,
    private readonly shape: Shape,
  ) {
    this.sequenceShape = graph.input("sequence_shape", [3], "int64");
    this.lastPositions = graph.input("last_positions", ["batch"], "int32");
    this.totalLength = graph.input("total_length", [], "int32");
  }

  private weight(name: string, ...shape: number[]): Value {
    return this.graph.weight(this.weights.take(name, shape));
  }

  add(a: Value, b: Value): Value {
    return this.graph.op("Add", [a, b]);
  }

  /** torch.nn.Linear, with its bias if the checkpoint has one. */
  linear(x: Value, name: string, inputs: number, outputs: number): Value {
    const bias = this.weights.has(`${name}.bias`) ? [this.weight(`${name}.bias`, outputs)] : [];
    return this.graph.op("Gemm", [x, this.weight(`${name}.weight`, outputs, inputs), ...bias], { transB: 1 });
  }

  /** GPT-2's linear layer, which stores its matrix the other way round. */
  conv1d(x: Value, name: string, inputs: number, outputs: number): Value {
    const [weight, bias] = [this.weight(`${name}.weight`, inputs, outputs), this.weight(`${name}.bias`, outputs)];
    return this.graph.op("Gemm", [x, weight, bias]);
  }

  rmsNorm(x: Value, name: string, epsilon: number): Value {
    const scale = this.weight(`${name}.weight`, this.shape.hidden);
    return this.graph.op("SimplifiedLayerNormalization", [x, scale], { axis: -1, epsilon: { float: epsilon } });
  }

  layerNorm(x: Value, name: string, epsilon: number): Value {
    const affine = ["weight", "bias"].map((part) => this.weight(`${name}.${part}`, this.shape.hidden));
    return this.graph.op("LayerNormalization", [x, ...affine], { axis: -1, epsilon: { float: epsilon } });
  }

  /** The tables hold this chunk's positions only, so a long context costs nothing until it is used. */
  private rotate(x: Value, heads: number): Value {
    const { graph } = this;
    this.rotaryTables ??= ["cos", "sin"].map((name) => graph.input(name, ["tokens", this.shape.headSize / 2]));
    return graph.op("com.microsoft.RotaryEmbedding", [x, graph.integers(0), ...this.rotaryTables], {
      num_heads: heads,
    });
  }

  /** Causal attention over the layer's key/value cache, which it also extends. */
  attention(layer: number, projections: Value[], positions: "rotary" | "learned"): Value {
    const { graph } = this;
    const { heads, kvHeads, headSize } = this.shape;
    const [query, key, value] = projections.map((x) => graph.op("Reshape", [x, this.sequenceShape]));
    const placed = positions === "rotary" ? [this.rotate(query!, heads), this.rotate(key!, kvHeads)] : [query!, key!];
    const slots = [2 * layer, 2 * layer + 1];
    const past = slots.map((slot) => graph.input(`past${slot}`, ["batch", kvHeads, "past", headSize]));
    const [context, ...present] = graph.opWithOutputs(
      3,
      "com.microsoft.GroupQueryAttention",
      [...placed, value!, ...past, this.lastPositions, this.totalLength],
      { num_heads: heads, kv_num_heads: kvHeads },
    );
    slots.forEach((slot, index) => graph.output(`present${slot}`, present[index]!));
    return graph.op("Reshape", [context!, graph.integers(-1, heads * headSize)]);
  }
}
