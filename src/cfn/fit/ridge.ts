import { randomSigns, seededRandom } from "../../common/random";
import type { Reporter } from "../../common/reporter";
import { inverseCount } from "../../merci/inverse-count";
import { Graph } from "../../model/graph";
import { createSession } from "../../model/runtime";
import type { Tensor } from "../../model/tensor";
import { buildFeatures, featureCount, type FeatureMap } from "../features";
import { solveRows } from "./conjugate-gradient";
import type { StateSpool } from "./spool";
import { fitWhitening } from "./whitening";

const COINS = 20;
const SHARPNESS = 8;
export const DEFAULT_FEATURES = 8192;

const MIN_PRIOR_PRECISION = 0.05;
const CALIBRATED = 0.9;
/** Rough solutions are enough to choose the prior by. */
const TOLERANCE = { rough: 1e-2, final: 1e-4 };

interface Sums {
  /** ΦᵀΦ, [features, features] */
  gram: Tensor;
  /** CᵀΦ, [coins, features] */
  coinSums: Tensor;
}

export interface RidgeFit {
  features: FeatureMap;
  /** [features, coins] */
  readout: Tensor;
  priorPrecision: number;
  visitWeight: number;
}

/** Each visit's coins are drawn once. Coins that are drawn again, or shared between visits, do not count. */
async function accumulate(spool: StateSpool, map: FeatureMap, seed: number, reporter: Reporter): Promise<Sums> {
  const size = featureCount(map);
  const graph = new Graph();
  const features = buildFeatures(graph, graph.input("states", ["rows", spool.width]), map);
  const addProduct = (left: string, name: string, rows: number): void =>
    graph.output(name, graph.op("Gemm", [left, features, graph.input(`${name}Before`, [rows, size])], { transA: 1 }));
  addProduct(features, "gram", size);
  addProduct(graph.input("coins", ["rows", COINS]), "coinSums", COINS);
  const session = await createSession<keyof Sums>(graph);

  const zeros = (rows: number): Tensor => ({ data: new Float32Array(rows * size), dims: [rows, size] });
  let sums = { gram: zeros(size), coinSums: zeros(COINS) };
  let done = 0;
  for (const states of spool.batches()) {
    reporter.progress({ stage: "Counting visits", done, total: spool.rows, unit: "tokens" });
    const rows = states.dims[0]!;
    const coins = { data: randomSigns(seededRandom("coins", seed, done), rows * COINS), dims: [rows, COINS] };
    sums = await session.run({ states, coins, gramBefore: sums.gram, coinSumsBefore: sums.coinSums });
    done += rows;
  }
  await session.release();
  return sums;
}

/**
 * The readout is (ΦᵀΦ + ρI)⁻¹ (ΦᵀC + √ρ P), with P a random prior. If a state scores v before it is visited, it
 * scores 1 / (1/v + N) after N visits, so ρ is lowered until v = 1. Where too many states have been seen for that,
 * the readout is scaled to make v = 1, and a visit then counts as v.
 */
async function solve({ gram, coinSums }: Sums, seed: number): Promise<Omit<RidgeFit, "features">> {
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

  let priorPrecision = 1;
  let weights = await solveWith(priorPrecision, { data: new Float32Array(prior.length), dims }, TOLERANCE.rough);
  while (unseenScore(weights) < CALIBRATED && priorPrecision > MIN_PRIOR_PRECISION) {
    priorPrecision = Math.max(MIN_PRIOR_PRECISION, priorPrecision * unseenScore(weights));
    weights = await solveWith(priorPrecision, weights, TOLERANCE.rough);
  }
  weights = await solveWith(priorPrecision, weights, TOLERANCE.final);
  await session.release();

  const visitWeight = unseenScore(weights);
  const size = dims[1]!;
  const data = weights.data.map(
    (_, index) => weights.data[(index % COINS) * size + Math.floor(index / COINS)]! / Math.sqrt(visitWeight),
  );
  return { readout: { data, dims: [size, COINS] }, priorPrecision, visitWeight };
}

/** Fits a head to the visited states in closed form. `features` is a multiple of 16. */
export async function fitRidge(
  spool: StateSpool,
  { seed, features: size }: { seed: number; features: number },
  reporter: Reporter,
): Promise<RidgeFit> {
  reporter.progress({ stage: "Whitening the states" });
  const random = seededRandom("frequencies", seed);
  const dims = [spool.width, size / 16];
  const signs = { data: new Uint8Array(dims[0]! * dims[1]!).map(() => 256 * random()), dims };
  const features = { ...(await fitWhitening(spool)), signs, sharpness: SHARPNESS };
  const sums = await accumulate(spool, features, seed, reporter);
  reporter.progress({ stage: "Solving for the head" });
  return { features, ...(await solve(sums, seed)) };
}
