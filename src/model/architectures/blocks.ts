import { sum } from "d3-array";
import type { Placement } from "../devices/options";
import type { Graph, Value } from "../tensor/graph";
import type { Weights } from "../weights";
import type { Structure } from "./structure";
import { attention } from "./attention";
import { ByteProducts, type Linear } from "./byte-products";
import { product, updated } from "./product";

interface Gating {
  hasBias?: boolean | undefined;
  /** Gate and up are one matrix. */
  fused?: boolean | undefined;
  activation?: "silu" | "gelu";
}

/** The parts that architectures are described with. Between blocks, values are [tokens × sequences, width]. */
export class Blocks {
  /** All that were made, but for the routers. */
  readonly linears: Linear[] = [];
  private readonly byteProducts: ByteProducts;

  constructor(
    readonly graph: Graph,
    private readonly weights: Weights,
    private readonly architecture: Structure,
    readonly placement: Placement,
  ) {
    this.byteProducts = new ByteProducts(graph);
  }

  private vector(name: string, size: number): Value {
    return this.graph.weight(this.weights.take(name, [size]));
  }

  private get normAttributes(): { axis: number; epsilon: { float: number } } {
    return { axis: -1, epsilon: { float: this.architecture.normEpsilon } };
  }

  private times(linear: Linear, bias?: Value): Value {
    const [{ x, matrix }, { precision }] = [linear, this.placement];
    this.linears.push(linear);
    const y =
      precision === "int8" ? this.byteProducts.of(linear, bias) : product(this.graph, precision, x, matrix, bias);
    return updated(this.graph, x, matrix, y);
  }

  add(a: Value, b: Value): Value {
    return this.graph.op("Add", [a, b]);
  }

  /** torch.nn.Linear. */
  linear(x: Value, name: string, inputs: number, outputs: number, hasBias = false): Value {
    const bias = hasBias ? this.vector(`${name}.bias`, outputs) : undefined;
    return this.times({ name, x, inputs, outputs, matrix: this.weights.matrix(name, inputs, outputs) }, bias);
  }

  /** Several linear layers that are stored as one. */
  fusedLinear(x: Value, name: string, inputs: number, outputs: number[]): Value[] {
    const together = this.linear(x, name, inputs, sum(outputs));
    return this.graph.opWithOutputs(outputs.length, "Split", [together, this.graph.integers(...outputs)], { axis: 1 });
  }

  /** Scores each expert. It is fp32 on every device, since a small error here would choose another expert. */
  router(x: Value, name: string, experts: number): Value {
    const matrix = this.weights.matrix(name, this.architecture.shape.hidden, experts);
    return updated(this.graph, x, matrix, product(this.graph, "fp32", x, matrix));
  }

  /** down(activation(gate(x)) × up(x)) */
  gatedFeedForward(x: Value, name: string, width: number, { hasBias, fused, activation }: Gating = {}): Value {
    const { graph } = this;
    const { hidden } = this.architecture.shape;
    const [gate, up] = fused
      ? this.fusedLinear(x, `${name}.gate_up_proj`, hidden, [width, width])
      : ["gate", "up"].map((part) => this.linear(x, `${name}.${part}_proj`, hidden, width, hasBias));
    const opened =
      activation === "gelu"
        ? graph.op("com.microsoft.FastGelu", [gate!])
        : graph.op("Mul", [gate!, graph.op("Sigmoid", [gate!])]);
    return this.linear(graph.op("Mul", [opened, up!]), `${name}.down_proj`, width, hidden, hasBias);
  }

  /** GPT-2's linear layer, which stores its matrix the other way round. */
  conv1d(x: Value, name: string, inputs: number, outputs: number): Value {
    const matrix = this.weights.matrix(name, inputs, outputs, "transposed");
    return this.times({ name, x, inputs, outputs, matrix }, this.vector(`${name}.bias`, outputs));
  }

  rmsNorm(x: Value, name: string, width = this.architecture.shape.hidden): Value {
    const { normOffset } = this.architecture;
    const stored = this.vector(`${name}.weight`, width);
    const weight = normOffset ? this.add(stored, this.graph.scalar(normOffset)) : stored;
    return this.graph.op("SimplifiedLayerNormalization", [x, weight], this.normAttributes);
  }

  /** An RMS norm on each head by itself. */
  headNorm(x: Value, name: string, heads: number): Value {
    const { headSize } = this.architecture.shape;
    return this.graph.reshape(this.rmsNorm(this.graph.reshape(x, -1, headSize), name, headSize), -1, heads * headSize);
  }

  layerNorm(x: Value, name: string): Value {
    const affine = ["weight", "bias"].map((part) => this.vector(`${name}.${part}`, this.architecture.shape.hidden));
    return this.graph.op("LayerNormalization", [x, ...affine], this.normAttributes);
  }

  /** `projections` are the query, the key and the value. */
  attention(layer: number, projections: Value[]): Value {
    return attention(this.graph, this.architecture, this.placement.device, layer, projections);
  }
}
