import { EigenvalueDecomposition, Matrix } from "ml-matrix";
import { randomSigns, seededRandom } from "../../common/random";
import { sum } from "../../method/statistics";
import { Graph } from "../../model/tensor/graph";
import { compute, createSession } from "../../model/tensor/runtime";
import { identity, type Tensor } from "../../model/tensor/tensor";
import type { LinearMap } from "../views";

const ITERATIONS = 10;
/** Added to every direction's variance, as a share of the mean, so that those that a small sample lacks stay usable. */
const SHRINKAGE = 0.02;

async function momentsOf(rows: Tensor, weights: readonly number[]): Promise<Record<"mean" | "covariance", Tensor>> {
  const total = sum(weights);
  const graph = new Graph();
  const [x, shares] = [graph.input("rows", rows.dims), graph.input("shares", [weights.length, 1])];
  const mean = graph.reshape(graph.op("Gemm", [shares, x], { transA: 1 }), -1);
  const scaled = graph.op("Mul", [graph.op("Sub", [x, mean]), graph.op("Sqrt", [shares])]);
  graph.output("mean", mean);
  graph.output("covariance", graph.op("Gemm", [scaled, scaled], { transA: 1 }));
  const data = Float32Array.from(weights, (weight) => weight / total);
  return compute(graph, { rows, shares: { data, dims: [data.length, 1] } });
}

function product(a: Tensor, b: Tensor, { transA = 0 } = {}): Promise<Tensor> {
  const graph = new Graph();
  graph.output("product", graph.op("Gemm", [graph.input("a", a.dims), graph.input("b", b.dims)], { transA }));
  return compute<"product">(graph, { a, b }).then((result) => result.product);
}

/**
 * An orthonormal basis of the `count` directions of most variance, by subspace iteration. All of it is matrix
 * products, as a full decomposition of a 7B model's width would take minutes.
 */
async function leadingSubspace(covariance: Tensor, count: number, smallest: number): Promise<Tensor> {
  const width = covariance.dims[0]!;
  if (count === width) return identity(width);
  const dims = [width, count];
  const graph = new Graph();
  const y = graph.input("basis", dims);
  const newtonSchulz = { alpha: { float: -0.5 }, beta: { float: 1.5 } };
  graph.output("basis'", graph.op("Gemm", [y, graph.op("Gemm", [y, y], { transA: 1 }), y], newtonSchulz));
  const session = await createSession<"basis'">(graph);
  const signs = randomSigns(seededRandom("subspace"), width * count);
  let basis: Tensor = { data: signs.map((sign) => sign / Math.sqrt(width)), dims };
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    const { data } = await product(covariance, basis);
    const length = Math.sqrt(data.reduce((squares, value) => squares + value * value, 0));
    basis = { data: data.map((value) => value / length), dims };
    // The smallest singular value is the last to reach 1, and it follows this recurrence.
    for (let slowest = smallest / length; slowest < 1 - 1e-5; slowest *= 1.5 - slowest ** 2 / 2) {
      basis = (await session.run({ basis }))["basis'"];
    }
  }
  await session.release();
  return basis;
}

/** Onto the weighted rows' top principal directions. `whitening` is 1 to give them all one variance, 0 to keep theirs. */
export async function principalMap(
  rows: Tensor,
  weights: readonly number[],
  dimensions: number,
  whitening: number,
): Promise<LinearMap> {
  const width = rows.dims[1]!;
  const count = Math.min(dimensions, width);
  const { mean, covariance } = await momentsOf(rows, weights);
  const diagonal = Array.from({ length: width }, (_, axis) => axis * (width + 1));
  // The rows have length 1, so this is far below any real variance. Rows that are all the same have none.
  const floor = Math.max(1e-9, (SHRINKAGE * sum(diagonal.map((at) => covariance.data[at]!))) / count);
  for (const at of diagonal) covariance.data[at]! += floor;

  const basis = await leadingSubspace(covariance, count, floor);
  const within = await product(basis, await product(covariance, basis), { transA: 1 });
  const { eigenvectorMatrix, realEigenvalues } = new EigenvalueDecomposition(
    Matrix.from1DArray(count, count, within.data),
    { assumeSymmetric: true },
  );
  const scales = realEigenvalues.map((variance) => Math.max(variance, floor) ** (-whitening / 2));
  // Turned back into `basis`. Rounding flips and mixes eigenvectors, and the next map's search would then start elsewhere.
  const symmetric = eigenvectorMatrix.clone().mulRowVector(scales).mmul(eigenvectorMatrix.transpose());
  const scaled = { data: Float32Array.from(symmetric.to1DArray()), dims: [count, count] };
  return { mean, axes: await product(basis, scaled) };
}
