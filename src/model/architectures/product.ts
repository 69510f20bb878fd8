import type { Precision } from "../devices/options";
import type { Graph, Value } from "../tensor/graph";
import type { Matrix } from "../weights";

/**
 * A linear layer. Its input and output are fp32, whatever the precision of the product. A LoRA update is a product of
 * its own, since merging it on loading would hold every weight several times over.
 */
export function product(graph: Graph, precision: Precision, x: Value, matrix: Matrix, bias?: Value): Value {
  const { stored, transposed, update } = matrix;
  const [weight, layout] = [graph.weight(stored, precision), { transB: Number(!transposed) }];
  let y: Value;
  if (precision === "fp32") y = graph.op("Gemm", [x, weight, ...(bias ? [bias] : [])], layout);
  else {
    y = graph.cast(graph.op("Gemm", [graph.cast(x, "fp16"), weight], layout), "fp32");
    if (bias) y = graph.op("Add", [y, bias]);
  }
  if (!update) return y;
  const narrow = graph.op("Gemm", [x, graph.weight(update.down)], { transB: 1 });
  return graph.op("Gemm", [narrow, graph.weight(update.up), y], { transB: 1, alpha: { float: update.scale } });
}
