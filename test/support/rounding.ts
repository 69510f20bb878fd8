/**
 * The CPU provider computes an fp16 graph in fp32. This makes it round as a GPU does: the inputs and the result of each
 * product, with the sums in fp32. Numbers too small for fp16's exponent keep their precision here.
 */
import { Blocks } from "../../src/model/architectures/blocks";
import type { Graph, Value } from "../../src/model/tensor/graph";

export const FP16_BITS = 11;
const FP32_BITS = 24;
const LARGEST_FP16 = 65_504;

/** Adding a large multiple of a number and taking it off again drops its last bits. Too large a number is infinite. */
function rounded(graph: Graph, x: Value, bits: number): Value {
  const large = graph.op("Mul", [x, graph.scalar(2 ** (FP32_BITS - bits) + 1)]);
  const short = graph.op("Sub", [large, graph.op("Sub", [large, x])]);
  const overflows = graph.op("Greater", [graph.op("Abs", [x]), graph.scalar(LARGEST_FP16)]);
  return graph.op("Where", [overflows, graph.scalar(Infinity), short]);
}

/** Until the returned function is called, each layer's products keep `bitsFor` significant bits; null is all of them. */
export function emulateRounding(
  bitsFor: (placement: { device: string; precision: string }) => number | null,
): () => void {
  const { linear, conv1d } = Object.getOwnPropertyDescriptors(Blocks.prototype);
  for (const [name, { value: original }] of Object.entries({ linear, conv1d })) {
    function withRounding(this: Blocks, x: Value, ...rest: unknown[]): Value {
      const { graph } = this;
      const bits = bitsFor(this["placement"]);
      if (bits === null) return Reflect.apply(original!, this, [x, ...rest]) as Value;
      const product = (type: string, [input, weight, bias]: Value[], attributes: object): Value => {
        const operands = [input!, weight!].map((operand) => rounded(graph, operand, bits));
        const y = rounded(graph, graph.op(type, operands, { ...attributes }), bits);
        return bias ? graph.op("Add", [y, bias]) : y;
      };
      const rounding = { weight: graph.weight.bind(graph), op: product };
      const inFp32 = Object.create(this, {
        graph: { value: rounding },
        placement: { value: { precision: "fp32" } },
      }) as Blocks;
      return Reflect.apply(original!, inFp32, [x, ...rest]) as Value;
    }
    Object.defineProperty(Blocks.prototype, name, { value: withRounding });
  }
  return () => Object.defineProperties(Blocks.prototype, { linear, conv1d });
}
