import { UserError } from "../../common/errors";
import { Graph } from "../../model/tensor/graph";
import { createSession } from "../../model/tensor/runtime";
import { identity, sizeOf, type Tensor } from "../../model/tensor/tensor";
import type { Whitening } from "./features";

/** Added to every direction's variance, as a share of the mean variance, so that empty ones are not blown up. */
const SHRINKAGE = 0.1;

/** The states, which are gone through twice. */
type States = () => Iterable<Tensor>;

/** Σ (h − centre) and its scatter Σ (h − centre)ᵀ(h − centre). */
async function momentsOf(chunks: States, centre: Tensor): Promise<{ sum: Tensor; scatter: Tensor; rows: number }> {
  const width = centre.dims[0]!;
  const graph = new Graph();
  const centred = graph.op("Sub", [graph.input("states", ["rows", width]), graph.constant(centre)]);
  const summed = graph.op("ReduceSum", [centred, graph.integers(0)], { keepdims: 0 });
  graph.output("sum", graph.op("Add", [summed, graph.input("sumBefore", [width])]));
  graph.output(
    "scatter",
    graph.op("Gemm", [centred, centred, graph.input("scatterBefore", [width, width])], { transA: 1 }),
  );
  const session = await createSession<"sum" | "scatter">(graph);
  let moments = { sum: zeros(width), scatter: zeros(width, width) };
  let rows = 0;
  for (const states of chunks()) {
    moments = await session.run({ states, sumBefore: moments.sum, scatterBefore: moments.scatter });
    rows += states.dims[0]!;
  }
  await session.release();
  return { ...moments, rows };
}

function zeros(...dims: number[]): Tensor {
  return { data: new Float32Array(sizeOf(dims)), dims };
}

/** Newton–Schulz, because it needs only matrix products. The eigenvalues must lie in [smallest, 1]. */
async function inverseSquareRoot(matrix: Tensor, smallest: number): Promise<Tensor> {
  const graph = new Graph();
  const [root, inverse] = [graph.input("root", matrix.dims), graph.input("inverse", matrix.dims)];
  const unit = identity(matrix.dims[0]!);
  const step = graph.op("Gemm", [inverse, root, graph.constant(unit)], {
    alpha: { float: -0.5 },
    beta: { float: 1.5 },
  });
  graph.output("nextRoot", graph.op("MatMul", [root, step]));
  graph.output("nextInverse", graph.op("MatMul", [step, inverse]));
  const session = await createSession<"nextRoot" | "nextInverse">(graph);
  let state = { root: matrix, inverse: unit };
  // The smallest eigenvalue of inverse × root is the last to reach 1, and it follows this recurrence.
  for (let slowest = smallest; slowest < 1 - 1e-5; slowest *= (1.5 - slowest / 2) ** 2) {
    const { nextRoot, nextInverse } = await session.run(state);
    state = { root: nextRoot, inverse: nextInverse };
  }
  await session.release();
  return state.inverse;
}

/** Centres the visited states and evens out their directions. The scale is arbitrary: features normalise it. */
export async function fitWhitening(chunks: States, width: number): Promise<Whitening> {
  // Two passes: a scatter about 0 would lose the small directions to rounding.
  const { sum, rows } = await momentsOf(chunks, zeros(width));
  const mean = { data: sum.data.map((total) => total / rows), dims: [width] };
  const { data: scatter, dims } = (await momentsOf(chunks, mean)).scatter;
  let trace = 0;
  for (let index = 0; index < scatter.length; index += width + 1) trace += scatter[index]!;
  if (!Number.isFinite(trace)) throw new UserError("The model gives states that are not finite. Check its weights.");
  if (trace === 0) throw new UserError("All the states are the same, so there is nothing to count. Add more traces.");
  const floor = (SHRINKAGE * trace) / width;
  const data = scatter.map((value, index) => (value + (index % (width + 1) === 0 ? floor : 0)) / (trace + floor));
  return { mean, whitening: await inverseSquareRoot({ data, dims }, floor / (trace + floor)) };
}
