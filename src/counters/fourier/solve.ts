import { randomSigns, seededRandom } from "../../common/random";
import { inverseCount } from "../../merci/inverse-count";
import { Graph } from "../../tensor/graph";
import { createSession } from "../../tensor/runtime";
import type { Tensor } from "../../tensor/tensor";
import { solveRows } from "./conjugate-gradient";
import type { Sums } from "./sums";

const MIN_PRIOR_PRECISION = 0.05;
const CALIBRATED = 0.9;
/** Rough solutions are enough to choose the prior by. */
const TOLERANCE = { rough: 1e-2, final: 1e-4 };

export interface Solution extends Pick<Sums, "weights" | "priorPrecision"> {
  /** [features, coins] */
  readout: Tensor;
  visitWeight: number;
}

/**
 * The readout is (ΦᵀΦ + ρI)⁻¹ (ΦᵀC + √ρ P), with P a random prior. If a state scores v before it is visited, it
 * scores 1 / (1/v + N) after N visits, so ρ is lowered until v = 1. Where too many states have been seen for that,
 * the readout is scaled to make v = 1, and a visit then counts as v.
 */
export async function solveReadout({ gram, coinSums, seed, ...last }: Sums): Promise<Solution> {
  const { dims } = coinSums;
  const graph = new Graph();
  const rows = graph.input("rows", dims);
  const shrunk = graph.op("Mul", [rows, graph.input("precision", [])]);
  graph.output("product", graph.op("Gemm", [rows, graph.input("gram", gram.dims), shrunk]));
  const session = await createSession<"product">(graph);
  const prior = randomSigns(seededRandom("prior", seed), coinSums.data.length);

  const solveWith = (priorPrecision: number, start: Tensor, tolerance: number): Promise<Tensor> => {
    const precision = { data: Float32Array.of(priorPrecision), dims: [] };
    const data = coinSums.data.map((sum, index) => sum + Math.sqrt(priorPrecision) * prior[index]!);
    const multiply = async (rows: Tensor): Promise<Tensor> => (await session.run({ rows, gram, precision })).product;
    return solveRows(multiply, { data, dims }, start, tolerance);
  };
  // An unseen state's features point in a random direction, so it scores the mean square of the weights.
  const unseenScore = (weights: Tensor): number => inverseCount(weights.data);

  let { priorPrecision } = last;
  let weights = await solveWith(priorPrecision, last.weights, TOLERANCE.rough);
  while (unseenScore(weights) < CALIBRATED && priorPrecision > MIN_PRIOR_PRECISION) {
    priorPrecision = Math.max(MIN_PRIOR_PRECISION, priorPrecision * unseenScore(weights));
    weights = await solveWith(priorPrecision, weights, TOLERANCE.rough);
  }
  weights = await solveWith(priorPrecision, weights, TOLERANCE.final);
  await session.release();

  const visitWeight = unseenScore(weights);
  const [coins, size] = dims as [number, number];
  const data = weights.data.map(
    (_, index) => weights.data[(index % coins) * size + Math.floor(index / coins)]! / Math.sqrt(visitWeight),
  );
  return {
    readout: { data, dims: [size, coins] },
    weights,
    priorPrecision,
    visitWeight: Number(visitWeight.toPrecision(3)),
  };
}
