import { UserError } from "../../common/errors";
import { Graph } from "../../model/graph";
import { createSession } from "../../model/runtime";
import { allRows, identity, type Tensor } from "../../model/tensor";
import type { StateSpool } from "./spool";

/** Added to every direction's variance, as a share of the mean variance, so that empty ones are not blown up. */
const SHRINKAGE = 0.1;

function meanOf(spool: StateSpool): Tensor {
  const sums = new Float64Array(spool.width);
  for (const batch of spool.batches()) {
    for (const state of allRows(batch)) for (let index = 0; index < sums.length; index++) sums[index]! += state[index]!;
  }
  return { data: Float32Array.from(sums, (sum) => sum / spool.rows), dims: [spool.width] };
}

async function scatterOf(spool: StateSpool, mean: Tensor): Promise<Tensor> {
  const dims = [spool.width, spool.width];
  const graph = new Graph();
  const centred = graph.op("Sub", [graph.input("states", ["rows", spool.width]), graph.constant(mean)]);
  graph.output("next", graph.op("Gemm", [centred, centred, graph.input("scatter", dims)], { transA: 1 }));
  const session = await createSession<"next">(graph);
  let scatter: Tensor = { data: new Float32Array(spool.width ** 2), dims };
  for (const states of spool.batches()) scatter = (await session.run({ states, scatter })).next;
  await session.release();
  return scatter;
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
export async function fitWhitening(spool: StateSpool): Promise<{ mean: Tensor; whitening: Tensor }> {
  const mean = meanOf(spool);
  const { data: scatter, dims } = await scatterOf(spool, mean);
  let trace = 0;
  for (let index = 0; index < scatter.length; index += spool.width + 1) trace += scatter[index]!;
  if (!Number.isFinite(trace)) throw new UserError("The model gives states that are not finite. Check its weights.");
  if (trace === 0) throw new UserError("All the states are the same, so there is nothing to count. Add more traces.");
  const floor = (SHRINKAGE * trace) / spool.width;
  const data = scatter.map((value, index) => (value + (index % (spool.width + 1) === 0 ? floor : 0)) / (trace + floor));
  return { mean, whitening: await inverseSquareRoot({ data, dims }, floor / (trace + floor)) };
}
