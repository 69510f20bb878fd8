import { allRows, type Tensor } from "../../tensor/tensor";

const MAX_ITERATIONS = 2000;

function dot(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let index = 0; index < a.length; index++) total += a[index]! * b[index]!;
  return total;
}

/**
 * Solves x A = b for each row b of `targets`, where A is symmetric and positive definite, until each residual is
 * `tolerance` times its target. It sees A only through `multiply`, which the runtime does for all rows at once.
 */
export async function solveRows(
  multiply: (rows: Tensor) => Promise<Tensor>,
  targets: Tensor,
  start: Tensor,
  tolerance: number,
): Promise<Tensor> {
  const { dims } = targets;
  const solution = { data: start.data.slice(), dims };
  const reached = await multiply(solution);
  const residual = { data: targets.data.map((target, index) => target - reached.data[index]!), dims };
  const direction = { data: residual.data.slice(), dims };
  const [xs, rs, ps] = [allRows(solution), allRows(residual), allRows(direction)];
  const goals = allRows(targets).map((target) => tolerance ** 2 * dot(target, target));

  for (let iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    const errors = rs.map((r) => dot(r, r));
    if (errors.every((error, row) => error <= goals[row]!)) return solution;
    allRows(await multiply(direction)).forEach((product, row) => {
      const [x, r, p, error] = [xs[row]!, rs[row]!, ps[row]!, errors[row]!];
      if (error <= goals[row]!) return;
      const stride = error / dot(p, product);
      for (let index = 0; index < x.length; index++) {
        x[index]! += stride * p[index]!;
        r[index]! -= stride * product[index]!;
      }
      const carry = dot(r, r) / error;
      for (let index = 0; index < p.length; index++) p[index] = r[index]! + carry * p[index]!;
    });
  }
  throw new Error(`The fit did not converge in ${MAX_ITERATIONS} iterations.`);
}
