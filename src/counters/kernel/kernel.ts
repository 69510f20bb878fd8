/** How much one point counts for another: 1 if they are the same, falling to 0 at the cosine 1 − radius. */
import { range } from "d3-array";
import { randomSigns, seededRandom } from "../../common/random";
import { Graph, type Value } from "../../model/tensor/graph";
import { createSession, type Feeds, type Session } from "../../model/tensor/runtime";
import { joinRows, rowsFrom, type Tensor } from "../../model/tensor/tensor";
import { DEVICE_ROWS, loadNetwork, type Build, type Network } from "../network";
import type { Site } from "../site";
import { BYTE_SCALE, tilesOf } from "./points";
import { Screen } from "./screen";

/** On the CPU, a tile's kernel values stay in the processor's cache. On a device, they take 64 MB. */
const TILE = { queries: 256, stored: 4096, storedOnDevice: 32_768 };
/** A smoothed state still resembles those this many tokens away. */
const NEIGHBOURS = 16;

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

/** The kernel between each row of `a` and of `b`, one of which holds stored points in fp32. */
function kernelOf(graph: Graph, a: Value, b: Value, radius: number): Value {
  const scaling = { transB: 1, alpha: { float: 1 / (BYTE_SCALE * radius) } };
  // Not a scalar, which makes WebGPU's Gemm abort the process.
  const offset = graph.constant({ data: Float32Array.of(1 - 1 / radius), dims: [1, 1] });
  const near = graph.op("Relu", [graph.op("Gemm", [a, b, offset], scaling)]);
  // The runtime's Pow takes half as long again.
  return graph.op("Mul", [graph.op("Mul", [near, near]), near]);
}

/** For a device: from queries to kernel × weights. The points are part of the graph, so that they stay there. */
export function buildCounts(points: Tensor<Int8Array>, radius: number): Build {
  return (graph, queries) =>
    Array.from(tilesOf(points, TILE.storedOnDevice), ([start, tile]) => {
      const kernel = kernelOf(graph, queries, graph.cast(graph.constant(tile), "fp32"), radius);
      return graph.op("MatMul", [kernel, graph.input(`weights${start}`, [tile.dims[0]!, "columns"])]);
    }).reduce((sum, part) => graph.op("Add", [sum, part]));
}

function weightFeeds(weights: Tensor): Feeds {
  const starts = range(0, weights.dims[0]!, TILE.storedOnDevice);
  return Object.fromEntries(
    starts.map((start) => [`weights${start}`, rowsFrom(weights, start, start + TILE.storedOnDevice)]),
  );
}

function picked<Data extends Int8Array | Float32Array>(
  { data, dims }: Tensor<Data>,
  rows: readonly number[],
): Tensor<Data> {
  const width = dims[1]!;
  const some = new (data.constructor as new (length: number) => Data)(rows.length * width);
  // Four bytes at a time where they divide so. A view for each row would cost more than its copy.
  const asWords = (all: Data): Int8Array | Int32Array =>
    (width * all.BYTES_PER_ELEMENT) % 4 === 0
      ? new Int32Array(all.buffer, all.byteOffset, all.byteLength / 4)
      : (all as Int8Array);
  const [from, to] = [asWords(data), asWords(some)];
  const words = to.length / rows.length;
  for (let at = 0; at < rows.length; at++)
    for (let word = 0, source = rows[at]! * words; word < words; word++) to[at * words + word] = from[source + word]!;
  return { data: some, dims: [rows.length, width] };
}

interface OnCpu {
  screen: Screen;
  counting: Session<"counts">;
  tracing: Session<"nearness">;
}

async function loadOnCpu(points: Tensor<Int8Array>, radius: number): Promise<OnCpu> {
  const width = points.dims[1]!;
  function load<Output extends string>(
    name: Output,
    reduce: (graph: Graph, kernel: Value) => Value,
  ): Promise<Session<Output>> {
    const graph = new Graph();
    const stored = graph.cast(graph.input("stored", ["stored", width], "int8"), "fp32");
    // [stored, queries]: the product with a few columns of weights is faster this way round.
    graph.output(name, reduce(graph, kernelOf(graph, stored, graph.input("queries", ["queries", width]), radius)));
    return createSession(graph);
  }
  return {
    screen: await Screen.open(points),
    counting: await load("counts", (graph, kernel) =>
      graph.op("Gemm", [graph.input("weights", ["stored", "columns"]), kernel], { transA: 1 }),
    ),
    tracing: await load("nearness", (graph, kernel) => graph.op("ReduceMean", [kernel, graph.integers(1)])),
  };
}

/** The kernel between queries and one view's stored points. What it needs loads when it is first used. */
export class Kernel {
  private onCpu: Promise<OnCpu> | undefined;
  private onDevice: Promise<Network> | undefined;

  constructor(
    private readonly points: Tensor<Int8Array>,
    private readonly radius: number,
    private readonly site?: Site,
  ) {}

  private get cpu(): Promise<OnCpu> {
    return (this.onCpu ??= loadOnCpu(this.points, this.radius));
  }

  /** For a device's check: stored points from all over, which count at least themselves, and uneven weights. */
  private trial(columns: number): [Tensor, Feeds] {
    const size = this.points.dims[0]!;
    const { data, dims } = picked(
      this.points,
      range(DEVICE_ROWS).map((at) => Math.floor((at * size) / DEVICE_ROWS)),
    );
    const weights = randomSigns(seededRandom("trial"), size * columns).map((sign) => 2 + sign);
    return [
      { data: Float32Array.from(data, (value) => value / BYTE_SCALE), dims },
      weightFeeds({ data: weights, dims: [size, columns] }),
    ];
  }

  /** The rows that may count for any of the queries, a tile at a time. */
  private async tilesNear(queries: Tensor): Promise<number[][]> {
    if (this.points.data.length === 0) return [];
    const rows = await (await this.cpu).screen.rowsNear(queries, 1 - this.radius);
    return range(0, rows.length, TILE.stored).map((start) => rows.slice(start, start + TILE.stored));
  }

  /** Kernel × weights: [queries, columns], from weights of [stored, columns]. */
  async counts(queries: Tensor, weights: Tensor): Promise<Float64Array> {
    const { points, radius, site } = this;
    const columns = weights.dims[1]!;
    if (site && site.device !== "cpu" && points.data.length > 0) {
      this.onDevice ??= loadNetwork(points.dims[1]!, buildCounts(points, radius), site, () => this.trial(columns));
      return Float64Array.from((await (await this.onDevice).run(queries, weightFeeds(weights))).data);
    }
    const totals = new Float64Array(queries.dims[0]! * columns);
    for (const first of range(0, queries.dims[0]!, TILE.queries)) {
      const some = rowsFrom(queries, first, first + TILE.queries);
      const count = some.dims[0]!;
      for (const rows of await this.tilesNear(some)) {
        const feeds = { queries: some, stored: picked(points, rows), weights: picked(weights, rows) };
        const { data } = (await (await this.cpu).counting.run(feeds)).counts;
        for (let at = 0; at < data.length; at++)
          totals[(first + (at % count)) * columns + Math.floor(at / count)]! += data[at]!;
      }
    }
    return totals;
  }

  /** For each range of queries: calls `visit` for each stored point that counts for them, with its mean kernel. */
  async trace(ranges: readonly Tensor[], visit: (range: number, row: number, nearness: number) => void): Promise<void> {
    for (const rows of await this.tilesNear(joinRows(ranges))) {
      const stored = picked(this.points, rows);
      for (const [range, queries] of ranges.entries()) {
        const { data } = (await (await this.cpu).tracing.run({ queries, stored })).nearness;
        rows.forEach((row, at) => data[at]! > 0 && visit(range, row, data[at]!));
      }
    }
  }

  /** Roughly, each stored point's largest cosine with any of the queries. */
  async cosines(queries: Tensor): Promise<Float32Array> {
    return this.points.data.length === 0
      ? new Float32Array()
      : (await (await this.cpu).screen.cosines(queries)).cosines;
  }

  async release(): Promise<void> {
    for (const part of Object.values((await this.onCpu) ?? {}) as OnCpu[keyof OnCpu][]) await part.release();
    await (await this.onDevice)?.release();
  }
}
