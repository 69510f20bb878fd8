/** How much one point counts for another: 1 if they are the same, falling to 0 at the cosine 1 − radius. */
import { range } from "d3-array";
import { Graph } from "../../model/tensor/graph";
import { createSession, type Session } from "../../model/tensor/runtime";
import { rowsFrom, type Tensor } from "../../model/tensor/tensor";

/** A stored point is a byte for each dimension, and this is what 1 becomes. */
export const BYTE_SCALE = 127;
/** Small enough for a tile's kernel values to stay in the processor's cache. */
const TILE = { queries: 256, stored: 4096 };
/** A smoothed state still resembles those this many tokens away. */
const NEIGHBOURS = 16;

export function toBytes({ data, dims }: Tensor): Tensor<Int8Array> {
  const bytes = new Int8Array(data.length);
  for (let at = 0; at < data.length; at++) bytes[at] = Math.round(BYTE_SCALE * data[at]!);
  return { data: bytes, dims };
}

/** For each point of a trace, how much the points around it count for it. One visit is divided by this. */
export function overlapsOf({ data, dims }: Tensor, radius: number): Float32Array {
  const [tokens, width] = dims as [number, number];
  const overlaps = new Float32Array(tokens).fill(1);
  for (let a = 0; a < tokens; a++) {
    for (let b = a + 1; b < tokens && b <= a + NEIGHBOURS; b++) {
      let cosine = 0;
      for (let axis = 0; axis < width; axis++) cosine += data[a * width + axis]! * data[b * width + axis]!;
      const near = Math.max(0, 1 + (cosine - 1) / radius);
      overlaps[a]! += near * near * near;
      overlaps[b]! += near * near * near;
    }
  }
  return overlaps;
}

/** The kernel between queries and stored points, in one view. */
export class Kernel {
  private constructor(
    private readonly counting: Session<"counts">,
    private readonly tracing: Session<"nearness" | "cosines">,
  ) {}

  static async open(width: number, radius: number): Promise<Kernel> {
    const start = (): { graph: Graph; queries: string; stored: string; kernel: string } => {
      const graph = new Graph();
      const queries = graph.input("queries", ["queries", width]);
      const stored = graph.cast(graph.input("stored", ["stored", width], "int8"), "fp32");
      const scaling = { transB: 1, alpha: { float: 1 / (BYTE_SCALE * radius) } };
      // [stored, queries]: the product with a few columns of weights is faster this way round.
      const near = graph.op("Relu", [graph.op("Gemm", [stored, queries, graph.scalar(1 - 1 / radius)], scaling)]);
      return { graph, queries, stored, kernel: graph.op("Pow", [near, graph.scalar(3)]) };
    };
    const counting = start();
    const weights = counting.graph.input("weights", ["stored", "columns"]);
    counting.graph.output("counts", counting.graph.op("Gemm", [weights, counting.kernel], { transA: 1 }));

    const { graph, queries, stored, kernel } = start();
    const shares = graph.input("shares", ["ranges", "queries"]);
    const centres = graph.op("MatMul", [shares, queries]);
    graph.output("nearness", graph.op("Gemm", [shares, kernel], { transB: 1 }));
    graph.output("cosines", graph.op("Gemm", [centres, stored], { transB: 1, alpha: { float: 1 / BYTE_SCALE } }));
    return new Kernel(await createSession(counting.graph), await createSession(graph));
  }

  private *tilesOf({ data, dims }: Tensor<Int8Array>): Generator<[start: number, stored: Tensor<Int8Array>]> {
    const width = dims[1]!;
    for (const start of range(0, dims[0]!, TILE.stored)) {
      const tile = data.subarray(start * width, (start + TILE.stored) * width);
      yield [start, { data: tile, dims: [tile.length / width, width] }];
    }
  }

  /** Kernel × weights: [queries, columns], from weights of [stored, columns]. */
  async counts(queries: Tensor, points: Tensor<Int8Array>, weights: Tensor): Promise<Float64Array> {
    const columns = weights.dims[1]!;
    const totals = new Float64Array(queries.dims[0]! * columns);
    for (const first of range(0, queries.dims[0]!, TILE.queries)) {
      const some = rowsFrom(queries, first, first + TILE.queries);
      for (const [start, stored] of this.tilesOf(points)) {
        const feeds = { queries: some, stored, weights: rowsFrom(weights, start, start + TILE.stored) };
        const { data } = (await this.counting.run(feeds)).counts;
        const rows = some.dims[0]!;
        for (let at = 0; at < data.length; at++)
          totals[(first + (at % rows)) * columns + Math.floor(at / rows)]! += data[at]!;
      }
    }
    return totals;
  }

  /** For each row of `shares`, [ranges, queries]: each stored point's mean kernel and mean cosine with the queries. */
  async trace(
    queries: Tensor,
    shares: Tensor,
    points: Tensor<Int8Array>,
  ): Promise<Record<"nearness" | "cosines", Float32Array>[]> {
    const size = points.dims[0]!;
    const found = range(shares.dims[0]!).map(() => ({
      nearness: new Float32Array(size),
      cosines: new Float32Array(size),
    }));
    for (const [start, stored] of this.tilesOf(points)) {
      const tile = await this.tracing.run({ queries, shares, stored });
      for (const [row, one] of found.entries()) {
        for (const name of ["nearness", "cosines"] as const)
          one[name].set(rowsFrom(tile[name], row, row + 1).data, start);
      }
    }
    return found;
  }

  async release(): Promise<void> {
    await Promise.all([this.counting.release(), this.tracing.release()]);
  }
}
