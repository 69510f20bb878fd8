/**
 * Finds the stored points that may lie near some queries, with products in 8 bits. Most lie beyond the radius of every
 * token of a trace, and count for nothing. The rounding is allowed for, so none that counts is ever missed.
 */
import { Graph } from "../../model/tensor/graph";
import { createSession, type Session } from "../../model/tensor/runtime";
import type { Tensor } from "../../model/tensor/tensor";
import { BYTE_SCALE, tilesOf } from "./points";

/** Small enough for a tile's cosines to stay in the processor's cache. */
const TILE = 4096;
/** The runtime's fast products take their first operand without a sign, so this is added to the stored bytes. */
const ZERO = 128;

/** Without VNNI, a processor adds two neighbouring products in 16 bits, so the sum of two values must fit a byte too. */
function stepFor({ data, dims }: Tensor): number {
  let largest = 1e-9;
  for (let at = 0; at < data.length; at++) {
    const before = (at % dims[1]!) % 2 === 1 ? data[at - 1]! : 0;
    largest = Math.max(largest, Math.abs(data[at]!), Math.abs(data[at]! + before));
  }
  return Math.fround(largest / BYTE_SCALE);
}

export class Screen {
  private constructor(private readonly session: Session<"cosines">) {}

  static async open(points: Tensor<Int8Array>): Promise<Screen> {
    const graph = new Graph();
    const queries = graph.op("Transpose", [graph.input("queries", ["queries", points.dims[1]!], "int8")]);
    const scaling = [
      graph.scalar(1 / BYTE_SCALE),
      graph.input("step", []),
      graph.constant({ data: Uint8Array.of(ZERO), dims: [] }),
    ];
    const largest = Array.from(tilesOf(points, TILE), ([, { data, dims }]) => {
      const unsigned = new Uint8Array(data.length);
      for (let at = 0; at < data.length; at++) unsigned[at] = data[at]! + ZERO;
      // [stored, queries]: the largest of a row is found several times as fast as that of a column.
      const cosines = graph.op("com.microsoft.MatMulIntegerToFloat", [
        graph.constant({ data: unsigned, dims }),
        queries,
        ...scaling,
      ]);
      return graph.op("ReduceMax", [cosines, graph.integers(1)]);
    });
    graph.output("cosines", graph.op("Concat", largest, { axis: 0 }));
    return new Screen(await createSession(graph));
  }

  /** Each stored point's largest cosine with any of the queries, and the most by which that is wrong. */
  async cosines({ data, dims }: Tensor): Promise<{ cosines: Float32Array; error: number }> {
    const width = dims[1]!;
    const [step, bytes] = [stepFor({ data, dims }), new Int8Array(data.length)];
    let worst = 0;
    for (let start = 0; start < data.length; start += width) {
      let squares = 0;
      for (let at = start; at < start + width; at++) {
        bytes[at] = Math.round(data[at]! / step);
        squares += (data[at]! - bytes[at]! * step) ** 2;
      }
      worst = Math.max(worst, squares);
    }
    const feeds = { queries: { data: bytes, dims }, step: { data: Float32Array.of(step), dims: [] } };
    // By Cauchy and Schwarz. Its own rounding may have made a stored point this much longer than 1.
    const error = Math.sqrt(worst) * (1 + Math.sqrt(width) / (2 * BYTE_SCALE));
    return { cosines: (await this.session.run(feeds)).cosines.data, error };
  }

  /** The rows whose cosine with a query may be above `least`. */
  async rowsNear(queries: Tensor, least: number): Promise<number[]> {
    const { cosines, error } = await this.cosines(queries);
    const rows: number[] = [];
    for (let row = 0; row < cosines.length; row++) if (cosines[row]! >= least - error) rows.push(row);
    return rows;
  }

  release(): Promise<void> {
    return this.session.release();
  }
}
