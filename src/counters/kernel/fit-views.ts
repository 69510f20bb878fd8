/** Fits a new head's views on a sample of states. They never change afterwards, so that all its visits agree. */
import { range } from "d3-array";
import { sum } from "../../method/statistics";
import { tokensIn, type States } from "../../model/state-source";
import { Graph } from "../../model/tensor/graph";
import { compute } from "../../model/tensor/runtime";
import { allRows, joinRows, stackRows, takeRows, type Tensor } from "../../model/tensor/tensor";
import { loadNetwork } from "../network";
import { buildUnit, layerOf, loadMap, smoothed, type LinearMap, type View } from "../views";
import { principalMap } from "./principal";

/** The first recognises a phrase in any problem, and the second this problem's path. */
const DESIGNS = [
  { layer: "middle", smoothing: 0.78, dimensions: 128, radius: 0.8 },
  { layer: "final", smoothing: 0.9, dimensions: 64, radius: 0.62 },
] as const;
const FIRST = { dimensions: 256, whitening: 1 };
const SECOND_WHITENING = 0.5;
/** Rows times width: 24,000 rows of a small model, and 8,000 of a 7B one. */
const MAX_VALUES = 3e7;
const MAX_ROWS = 24_000;
const DENSITY_ROWS = 2048;

type Design = Pick<View, "layer" | "smoothing" | "radius"> & { dimensions: number };

export function evenRows(rows: Tensor, most: number): Tensor {
  return takeRows(rows, range(0, rows.dims[0]!, Math.ceil(rows.dims[0]! / most)));
}

/** Every `stride`th row of all that `rowsOf` makes of the traces, at length 1. */
async function gather(
  sample: Iterable<States>,
  stride: number,
  rowsOf: (states: States) => Promise<Tensor> | Tensor,
): Promise<Tensor> {
  const kept: Float32Array[] = [];
  let row = 0;
  for (const states of sample) {
    if (tokensIn(states) === 0) continue;
    for (const values of allRows(await rowsOf(states))) if (row++ % stride === 0) kept.push(values.slice());
  }
  const width = kept[0]!.length;
  const scaling = await loadNetwork(width, (graph, rows) => buildUnit(graph, rows, width));
  return scaling.run(stackRows(kept)).finally(() => scaling.release());
}

async function mapped(rows: Tensor, map: LinearMap): Promise<Tensor> {
  const network = await loadMap(map);
  return network.run(rows).finally(() => network.release());
}

/** Low for a point with many near it. Otherwise boilerplate would decide the axes, and rare phrases would share few. */
async function rarityOf(points: Tensor): Promise<number[]> {
  const others = evenRows(points, DENSITY_ROWS);
  const graph = new Graph();
  const cosines = graph.op("Gemm", [graph.input("points", points.dims), graph.constant(others)], { transB: 1 });
  const near = graph.op("Relu", [cosines]);
  graph.output("density", graph.op("ReduceSumSquare", [graph.op("Mul", [near, near]), graph.integers(1)]));
  const { density } = await compute<"density">(graph, { points });
  const scale = points.dims[0]! / others.dims[0]!;
  return Array.from(density.data, (value) => (1 + scale * value) ** -1.25);
}

async function fitView(
  sample: () => Iterable<States>,
  stride: number,
  { dimensions, ...design }: Design,
): Promise<View> {
  const raw = await gather(sample(), stride, (states) => joinRows(layerOf(states, design)!));
  async function fitWith(weights: number[]): Promise<{ view: View; smooth: Tensor }> {
    const first = await principalMap(raw, weights, FIRST.dimensions, FIRST.whitening);
    const network = await loadMap(first);
    const smooth = await gather(sample(), stride, (states) =>
      smoothed(layerOf(states, design)!, network, design.smoothing),
    );
    await network.release();
    return {
      view: { ...design, first, second: await principalMap(smooth, weights, dimensions, SECOND_WHITENING) },
      smooth,
    };
  }
  const { view, smooth } = await fitWith(new Array<number>(raw.dims[0]!).fill(1));
  return (await fitWith(await rarityOf(await mapped(smooth, view.second)))).view;
}

/** Where the backbone gives no middle layer, both views are of the final one. */
export async function fitViews(sample: () => Iterable<States>, width: number): Promise<View[]> {
  const [first] = sample();
  const stride = Math.ceil(sum(Array.from(sample(), tokensIn)) / Math.min(MAX_ROWS, MAX_VALUES / width));
  const views: View[] = [];
  for (const design of DESIGNS) {
    views.push(await fitView(sample, stride, { ...design, layer: first!.middle ? design.layer : "final" }));
  }
  return views;
}
