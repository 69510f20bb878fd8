/** How much one point counts for another: 1 if they are the same, falling to 0 at the cosine 1 − radius. */
import { range } from "d3-array";
import { randomSigns, seededRandom } from "../../common/random";
import { byteRows, timesBytes } from "../../model/architectures/byte-products";
import type { Placement } from "../../model/devices/options";
import { Graph, type Value } from "../../model/tensor/graph";
import { createSession, type Feeds, type Session } from "../../model/tensor/runtime";
import { rowsFrom, type Tensor } from "../../model/tensor/tensor";
import { DEVICE_ROWS, loadNetwork, type Build, type Network } from "../network";
import type { Site } from "../site";

/** A stored point is a byte for each dimension, and this is what 1 becomes. */
export const BYTE_SCALE = 127;
/** On the CPU, a tile's kernel values stay in the processor's cache. On a device, they take 64 MB. */
const TILE = { queries: 256, stored: 4096, storedOnDevice: 32_768 };
/**
 * The largest byte of a query, in int8. Two coordinates of a stored point add up to 180 at most, so their products
 * with a query that has been shifted to start at 0 then fit the 16 bits that a processor without VNNI adds them in.
 */
const LARGEST_QUERY = 90;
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

function* tilesOf({ data, dims }: Tensor<Int8Array>, size: number): Generator<[number, Tensor<Int8Array>]> {
  const width = dims[1]!;
  for (const start of range(0, dims[0]!, size)) {
    const tile = data.subarray(start * width, (start + size) * width);
    yield [start, { data: tile, dims: [tile.length / width, width] }];
  }
}

/** The runtime's Pow takes half as long again as two products. */
function cubed(graph: Graph, x: Value): Value {
  return graph.op("Mul", [graph.op("Mul", [x, x]), x]);
}

/** The kernel between each row of `a` and of `b`, one of which holds stored points in fp32. */
function kernelOf(graph: Graph, a: Value, b: Value, radius: number): Value {
  const scaling = { transB: 1, alpha: { float: 1 / (BYTE_SCALE * radius) } };
  return cubed(graph, graph.op("Relu", [graph.op("Gemm", [a, b, graph.scalar(1 - 1 / radius)], scaling)]));
}

/** From queries to kernel × weights. The points are part of the graph, so that they stay where it runs. */
export function buildCounts(points: Tensor<Int8Array>, radius: number): Build {
  return (graph, queries, { device, precision }: Placement) => {
    const weights = graph.input("weights", [points.dims[0]!, "columns"]);
    const total = (kernelWith: (stored: Value) => Value): Value =>
      Array.from(tilesOf(points, device === "cpu" ? TILE.stored : TILE.storedOnDevice), ([start, tile]) => {
        const own = graph.op("Slice", [weights, graph.integers(start), graph.integers(start + tile.dims[0]!)]);
        return graph.op("MatMul", [kernelWith(graph.constant(tile)), own]);
      }).reduce((sum, part) => graph.op("Add", [sum, part]));
    if (precision !== "int8") return total((stored) => kernelOf(graph, queries, graph.cast(stored, "fp32"), radius));

    // Each query's step is taken out of the kernel, which spares a pass over every pair.
    const rounded = byteRows(graph, queries, LARGEST_QUERY);
    const offsets = graph.op("Div", [graph.scalar(1 - 1 / radius), rounded.steps]);
    const counts = total((stored) => {
      const products = timesBytes(
        graph,
        rounded,
        graph.op("Transpose", [stored]),
        graph.scalar(1 / (BYTE_SCALE * radius)),
      );
      return cubed(graph, graph.op("Relu", [graph.op("Add", [products, offsets])]));
    });
    return graph.op("Mul", [counts, cubed(graph, rounded.steps)]);
  };
}

/** The kernel between queries and one view's stored points. Each of its two graphs loads when it is first needed. */
export class Kernel {
  private counting: Promise<Network> | undefined;
  private tracing: Promise<Session<"nearness" | "cosines">> | undefined;
  private readonly size: number;
  private readonly width: number;

  constructor(
    private readonly points: Tensor<Int8Array>,
    private readonly radius: number,
    private readonly site?: Site,
  ) {
    [this.size, this.width] = points.dims as [number, number];
  }

  /** Stored points from all over, which count at least themselves, and uneven weights. */
  private trial(columns: number): [Tensor, Feeds] {
    const { points, size, width } = this;
    const at = (index: number): number => Math.floor((Math.floor(index / width) * size) / DEVICE_ROWS) * width;
    const queries = Float32Array.from(range(DEVICE_ROWS * width), (index) => points.data[at(index) + (index % width)]!);
    const weights = randomSigns(seededRandom("trial"), size * columns).map((sign) => 2 + sign);
    return [
      { data: queries.map((value) => value / BYTE_SCALE), dims: [DEVICE_ROWS, width] },
      { weights: { data: weights, dims: [size, columns] } },
    ];
  }

  /** Kernel × weights: [queries, columns], from weights of [stored, columns]. */
  async counts(queries: Tensor, weights: Tensor): Promise<Float32Array> {
    const { points, radius, site } = this;
    const columns = weights.dims[1]!;
    const totals = new Float32Array(queries.dims[0]! * columns);
    if (this.size === 0) return totals;
    this.counting ??= loadNetwork(this.width, buildCounts(points, radius), site, () => this.trial(columns));
    const network = await this.counting;
    const rows = !site || site.placement.device === "cpu" ? TILE.queries : DEVICE_ROWS;
    for (const first of range(0, queries.dims[0]!, rows))
      totals.set((await network.run(rowsFrom(queries, first, first + rows), { weights })).data, first * columns);
    return totals;
  }

  private openTracing(): Promise<Session<"nearness" | "cosines">> {
    const graph = new Graph();
    const queries = graph.input("queries", ["queries", this.width]);
    const stored = graph.cast(graph.input("stored", ["stored", this.width], "int8"), "fp32");
    const shares = graph.input("shares", ["ranges", "queries"]);
    const centres = graph.op("MatMul", [shares, queries]);
    graph.output("nearness", graph.op("MatMul", [shares, kernelOf(graph, queries, stored, this.radius)]));
    graph.output("cosines", graph.op("Gemm", [centres, stored], { transB: 1, alpha: { float: 1 / BYTE_SCALE } }));
    return createSession(graph);
  }

  /** For each row of `shares`, [ranges, queries]: each stored point's mean kernel and mean cosine with the queries. */
  async trace(queries: Tensor, shares: Tensor): Promise<Record<"nearness" | "cosines", Float32Array>[]> {
    const tracing = await (this.tracing ??= this.openTracing());
    const found = range(shares.dims[0]!).map(() => ({
      nearness: new Float32Array(this.size),
      cosines: new Float32Array(this.size),
    }));
    for (const [start, stored] of tilesOf(this.points, TILE.stored)) {
      const tile = await tracing.run({ queries, shares, stored });
      for (const [row, one] of found.entries()) {
        for (const name of ["nearness", "cosines"] as const)
          one[name].set(rowsFrom(tile[name], row, row + 1).data, start);
      }
    }
    return found;
  }

  async release(): Promise<void> {
    await Promise.all([this.counting, this.tracing].map(async (loaded) => (await loaded)?.release()));
  }
}
