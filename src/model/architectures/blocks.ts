import type { Placement } from "../devices/options";
import type { Graph, Value } from "../../tensor/graph";
import type { Weights } from "../weights";
import type { Architecture } from "./architecture";
import { attention } from "./attention";
import { product } from "./product";

/** The parts that architectures are described with. Between blocks, values are [tokens × sequences, width]. */
export class Blocks {
  constructor(
    readonly graph: Graph,
    private readonly weights: Weights,
    private readonly architecture: Architecture,
    private readonly placement: Placement,
  ) {}

  private vector(name: string, size: number): Value {
    return this.graph.weight(this.weights.take(name, [size]));
  }

  private get normAttributes(): { axis: number; epsilon: { float: number } } {
    return { axis: -1, epsilon: { float: this.architecture.normEpsilon } };
  }

  add(a: Value, b: Value): Value {
    return this.graph.op("Add", [a, b]);
  }

  /** torch.nn.Linear. */
  linear(x: Value, name: string, inputs: number, outputs: number, hasBias = false): Value {
    const bias = hasBias ? this.vector(`${name}.bias`, outputs) : undefined;
    return product(this.graph, this.placement.precision, x, this.weights.matrix(name, inputs, outputs), bias);
  }

  /** GPT-2's linear layer, which stores its matrix the other way round. */
  conv1d(x: Value, name: string, inputs: number, outputs: number): Value {
    const matrix = this.weights.matrix(name, inputs, outputs, "transposed");
    return product(this.graph, this.placement.precision, x, matrix, this.vector(`${name}.bias`, outputs));
  }

  rmsNorm(x: Value, name: string, width = this.architecture.shape.hidden): Value {
    return this.graph.op(
      "SimplifiedLayerNormalization",
      [x, this.vector(`${name}.weight`, width)],
      this.normAttributes,
    );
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
