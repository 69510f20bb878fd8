/**
 * Linear layers in 8 bits, with one scale for each token and each output. A few channels of a layer's input are far
 * larger than the rest, and would leave those few bits. So each channel is scaled, with the weights scaled the other
 * way, and then both are turned by a Hadamard matrix, which spreads what is still large over a block of channels.
 * Neither changes the exact product.
 */
import { group, range } from "d3-array";
import type { Graph, Value } from "../tensor/graph";
import type { Matrix } from "../weights";

/** Of channels that are mixed. Twice as many cost twice as much, and take a thirtieth off the error. */
const BLOCK = 32;
const LARGEST_BYTE = 127;
/** ONNX's number for that type. */
const INT8 = 3;
const TINY = 1e-9;
/**
 * In a channel's size, beside 1 for all other tokens together. A text's first token has huge values in channels that
 * are small elsewhere, and every later token attends to it.
 */
const FIRST_TOKEN_WEIGHT = 0.1;
/** Added to each channel's share of the mean square, since a channel that is quiet in one text may not be in another. */
const FLOOR = 0.05;

/** One linear layer, as a graph uses it. */
export interface Linear {
  name: string;
  x: Value;
  inputs: number;
  outputs: number;
  matrix: Matrix;
}

function isOdd(bits: number): boolean {
  return bits !== 0 && !isOdd(bits & (bits - 1));
}

const blockOf = (width: number): number => Math.min(BLOCK, width & -width);

function matrixOf(graph: Graph, rows: number, columns: number, at: (row: number, column: number) => number): Value {
  const data = Float32Array.from(range(rows * columns), (index) => at(Math.floor(index / columns), index % columns));
  return graph.constant({ data, dims: [rows, columns] });
}

/** Multiplies each block of each row's values by the same small matrix. */
function byBlocks(graph: Graph, x: Value, width: number, columns: number, at: Parameters<typeof matrixOf>[3]): Value {
  const block = blockOf(width);
  const mixed = graph.op("MatMul", [graph.reshape(x, -1, block), matrixOf(graph, block, columns, at)]);
  return graph.reshape(mixed, -1, (width / block) * columns);
}

function turned(graph: Graph, x: Value, width: number): Value {
  const block = blockOf(width);
  return byBlocks(graph, x, width, block, (row, column) => (isOdd(row & column) ? -1 : 1) / Math.sqrt(block));
}

/** [rows]: what one step of a byte stands for, if the largest value in any of the parts is to fit. */
function stepsOf(graph: Graph, ...parts: Value[]): Value {
  const largest = parts.map((x) => graph.op("ReduceMax", [graph.op("Abs", [x]), graph.integers(1)], { keepdims: 0 }));
  return graph.op("Div", [graph.op("Max", [...largest, graph.scalar(TINY)]), graph.scalar(LARGEST_BYTE)]);
}

/** The runtime's fast products take their first operand without a sign, so `zero` is the byte that stands for 0. */
type ByteRows = Record<"bytes" | "zero" | "steps", Value>;

function byteRows(graph: Graph, x: Value): ByteRows {
  const [steps, zero] = [stepsOf(graph, x), graph.constant({ data: Uint8Array.of(LARGEST_BYTE), dims: [] })];
  const zeros = graph.op("Expand", [zero, graph.op("Shape", [steps])]);
  return {
    bytes: graph.op("QuantizeLinear", [x, steps, zeros], { axis: 0 }),
    zero,
    steps: graph.reshape(steps, -1, 1),
  };
}

/** Makes the products of one graph. Layers with the same input share its bytes. */
export class ByteProducts {
  private readonly rounded = new Map<Value, ByteRows>();

  constructor(private readonly graph: Graph) {}

  of({ name, x, inputs, outputs }: Linear, bias?: Value): Value {
    const { graph } = this;
    if (!this.rounded.has(x)) {
      const scaled = graph.op("Mul", [x, graph.supplied(`${name}.channels`, [inputs])]);
      this.rounded.set(x, byteRows(graph, turned(graph, scaled, inputs)));
    }
    const { bytes, zero, steps } = this.rounded.get(x)!;
    const matrix = graph.supplied(`${name}.bytes`, [inputs, outputs], "int8");
    const operands = [bytes, matrix, graph.scalar(1), graph.supplied(`${name}.steps`, [outputs]), zero];
    const y = graph.op("Mul", [graph.op("com.microsoft.MatMulIntegerToFloat", operands), steps]);
    return bias ? graph.op("Add", [y, bias]) : y;
  }
}

/** Scales each row to a mean of 1. */
function evenRows(graph: Graph, x: Value): Value {
  return graph.op("Div", [
    x,
    graph.op("Max", [graph.op("ReduceMean", [x, graph.integers(1)]), graph.scalar(TINY ** 2)]),
  ]);
}

/** [inputs]: the factor for each channel of the input that leaves it as uneven as the weights that it meets. */
function channelFactors(graph: Graph, x: Value, weights: readonly Value[], tokens: number): Value {
  const shares = matrixOf(graph, 1, tokens, (_, token) => (token === 0 ? FIRST_TOKEN_WEIGHT : 1 / (tokens - 1)));
  const ofInput = graph.op("MatMul", [shares, evenRows(graph, graph.op("Mul", [x, x]))]);
  const ofEach = weights.map((weight) => evenRows(graph, graph.op("ReduceSumSquare", [weight, graph.integers(0)])));
  const [above, below] = [[graph.op("Sum", ofEach), TINY] as const, [ofInput, FLOOR] as const].map(([squares, floor]) =>
    graph.op("Add", [squares, graph.scalar(floor)]),
  );
  return graph.reshape(graph.op("Pow", [graph.op("Div", [above!, below!]), graph.scalar(1 / 4)]), -1);
}

/** Gives an fp32 graph, which will read `tokens` tokens of one text, the outputs that `ByteProducts` must be supplied. */
export function outputByteWeights(graph: Graph, linears: readonly Linear[], tokens: number): void {
  for (const sharing of group(linears, ({ x }) => x).values()) {
    const weights = sharing.map(({ matrix: { stored, transposed } }) =>
      transposed ? graph.op("Transpose", [graph.weight(stored)]) : graph.weight(stored),
    );
    const factors = channelFactors(graph, sharing[0]!.x, weights, tokens);
    graph.output(`${sharing[0]!.name}.channels`, factors);
    for (const [at, { name, inputs }] of sharing.entries()) {
      const even = turned(graph, graph.op("Div", [weights[at]!, factors]), inputs);
      // Without VNNI, a processor adds the products of two neighbouring weights in 16 bits. Their sum has to fit a
      // byte too, or that would saturate. It costs half a bit, and every processor then gives the same whole numbers.
      const pairs = byBlocks(graph, even, inputs, blockOf(inputs) / 2, (row, column) => Number(row >> 1 === column));
      const steps = stepsOf(graph, even, pairs);
      const bytes = graph.op("QuantizeLinear", [even, steps], { axis: 0, output_dtype: INT8 });
      graph.output(`${name}.bytes`, graph.op("Transpose", [bytes]), "int8");
      graph.output(`${name}.steps`, steps);
    }
  }
}
