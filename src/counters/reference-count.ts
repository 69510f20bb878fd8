import { Graph } from "../model/tensor/graph";
import { createSession } from "../model/tensor/runtime";
import type { Tensor } from "../model/tensor/tensor";
import { loadDirections } from "./fourier/features";
import { fitWhitening } from "./fourier/whitening";
import type { Network } from "./network";

/** Maps states to their directions, once the visited states are centred and spread evenly. */
export async function fitDirections(visited: readonly Tensor[], width: number): Promise<Network> {
  return loadDirections(await fitWhitening(() => visited, width));
}

/** A visit counts towards a state as exp(SHARPNESS × (cos − 1)), with the cosine between their directions. */
export const SHARPNESS = 16;

/** Counts with no head, by keeping the visited states. */
export interface ReferenceCount {
  /** 1 / (1 + the visits near each query). `weights` is how many visits each kept state stands for. */
  inverseCounts(queries: Tensor, weights: Float32Array): Promise<number[]>;
  /** The cosine of one direction with each kept state. */
  similarities(query: Tensor): Promise<Float32Array>;
  release(): Promise<void>;
}

/** `visited` is [states, width], of any lengths. Queries are directions, of length 1. */
export async function loadReferenceCount(visited: Tensor): Promise<ReferenceCount> {
  const [rows, width] = visited.dims as [number, number];
  const scaling = new Graph();
  scaling.output("unit", scaling.op("LpNormalization", [scaling.input("visited", [rows, width])], { axis: 1, p: 2 }));
  const scaler = await createSession<"unit">(scaling);
  const { unit } = await scaler.run({ visited });
  await scaler.release();

  const graph = new Graph();
  const cosines = graph.op("Gemm", [graph.input("queries", ["rows", width]), graph.input("unit", [rows, width])], {
    transB: 1,
  });
  const exponents = graph.op("Mul", [graph.op("Sub", [cosines, graph.scalar(1)]), graph.scalar(SHARPNESS)]);
  graph.output("cosines", cosines);
  graph.output("counts", graph.op("MatMul", [graph.op("Exp", [exponents]), graph.input("weights", [rows, 1])]));
  const session = await createSession<"cosines" | "counts">(graph);
  const run = (queries: Tensor, weights: Float32Array): ReturnType<typeof session.run> =>
    session.run({ queries, unit, weights: { data: weights, dims: [rows, 1] } });
  return {
    inverseCounts: async (queries, weights) =>
      Array.from((await run(queries, weights)).counts.data, (count) => 1 / (1 + count)),
    similarities: async (query) => (await run(query, new Float32Array(rows))).cosines.data,
    release: () => session.release(),
  };
}
