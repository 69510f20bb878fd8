import type { Graph, Value } from "../tensor/graph";
import type { Matrix } from "../weights";

/** A linear layer, without a LoRA update. Its input and output are fp32, whatever the precision of the product. */
export function product(graph: Graph, precision: "fp32" | "fp16", x: Value, matrix: Matrix, bias?: Value): Value {
  const [weight, layout] = [graph.weight(matrix.stored, precision), { transB: Number(!matrix.transposed) }];
  if (precision === "fp32") return graph.op("Gemm", [x, weight, ...(bias ? [bias] : [])], layout);
  const y = graph.cast(graph.op("Gemm", [graph.cast(x, "fp16"), weight], layout), "fp32");
  return bias ? graph.op("Add", [y, bias]) : y;
}

/** Adds a LoRA update to `y`. It is a product of its own, since merging it would hold every weight several times over. */
export function updated(graph: Graph, x: Value, { update }: Matrix, y: Value): Value {
  if (!update) return y;
  const narrow = graph.op("Gemm", [x, graph.weight(update.down)], { transB: 1 });
  return graph.op("Gemm", [narrow, graph.weight(update.up), y], { transB: 1, alpha: { float: update.scale } });
}
