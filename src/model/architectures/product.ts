import type { Precision } from "../devices/options";
import type { Graph, Value } from "../../tensor/graph";
import type { Matrix } from "../weights";

/** [outputs, inputs], with its LoRA update merged in. What is done to weights alone, the runtime does once, on loading. */
function weightOf(graph: Graph, { stored, transposed, update }: Matrix): Value {
  const base = transposed ? graph.op("Transpose", [graph.weight(stored)]) : graph.weight(stored);
  if (!update) return base;
  return graph.op("Gemm", [graph.weight(update.up), graph.weight(update.down), base], {
    alpha: { float: update.scale },
  });
}

/** A linear layer. Its input and output are fp32, whatever the precision of the product. */
export function product(graph: Graph, precision: Precision, x: Value, matrix: Matrix, bias?: Value): Value {
  const weight = weightOf(graph, matrix);
  if (precision === "fp32") return graph.op("Gemm", [x, weight, ...(bias ? [bias] : [])], { transB: 1 });
  const half = graph.op("Gemm", [graph.cast(x, "fp16"), graph.cast(weight, "fp16")], { transB: 1 });
  return bias ? graph.op("Add", [graph.cast(half, "fp32"), bias]) : graph.cast(half, "fp32");
}
