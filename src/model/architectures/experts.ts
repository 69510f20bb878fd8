/** A feed-forward block made of many small ones, of which a router chooses a few for each token. */
import { range } from "d3-array";
import type { Graph, Value } from "../tensor/graph";
import type { Blocks } from "./blocks";

export interface Mixture {
  count: number;
  /** For each token. */
  chosen: number;
  width: number;
  /** The chosen experts' shares are made to sum to 1. */
  rescaled: boolean;
}

/** Each is [tokens, chosen], except that `probabilities` is [tokens, count]. */
interface Routing {
  probabilities: Value;
  experts: Value;
  shares: Value;
}

type Expert = (x: Value, index: number) => Value;

/** The tokens are sorted by expert, so that each expert computes only its own. */
function ownTokensOnly(graph: Graph, x: Value, mixture: Mixture, routing: Routing, expert: Expert): Value {
  const { count, chosen } = mixture;
  const orderOf = (values: Value): Value =>
    graph.opWithOutputs(2, "TopK", [values, graph.op("Shape", [values])], { largest: 0 })[1]!;
  const order = orderOf(graph.reshape(routing.experts, -1));
  const isOf = graph.op("Equal", [graph.reshape(routing.experts, -1, 1), graph.integers(...range(count))]);
  const ones = graph.op("Where", [isOf, graph.integers(1), graph.integers(0)]);
  const sizes = graph.op("ReduceSum", [ones, graph.integers(0)], { keepdims: 0 });
  const sorted = graph.op("Gather", [x, graph.op("Div", [order, graph.integers(chosen)])]);
  const results = graph.op("Concat", graph.opWithOutputs(count, "Split", [sorted, sizes]).map(expert), { axis: 0 });
  const byToken = graph.op("Gather", [results, graph.reshape(orderOf(order), -1, chosen)]);
  return graph.reshape(graph.op("MatMul", [graph.reshape(routing.shares, -1, 1, chosen), byToken]), 0, -1);
}

/** Every expert computes every token, so that no shape depends on the text and a device's check covers them all. */
function allTokens(graph: Graph, x: Value, { count }: Mixture, routing: Routing, expert: Expert): Value {
  const zero = graph.scalar(0);
  const none = graph.op("Mul", [routing.probabilities, zero]);
  const shares = graph.op("ScatterElements", [none, routing.experts, routing.shares], { axis: 1 });
  return graph
    .opWithOutputs(count, "Split", [shares], { axis: 1, num_outputs: count })
    .map((share, index) => {
      // In fp16 an expert may overflow on a token that is not its own, and 0 times that would be NaN.
      const own = graph.op("Where", [graph.op("Greater", [share, zero]), x, zero]);
      return graph.op("Mul", [expert(own, index), share]);
    })
    .reduce((sum, result) => graph.op("Add", [sum, result]));
}

export function mixtureOfExperts(blocks: Blocks, x: Value, name: string, mixture: Mixture): Value {
  const { graph } = blocks;
  graph.isWide = true;
  const probabilities = graph.op("Softmax", [blocks.router(x, `${name}.gate`, mixture.count)], { axis: -1 });
  const [top, experts] = graph.opWithOutputs(2, "TopK", [probabilities, graph.integers(mixture.chosen)]);
  const shares = mixture.rescaled ? graph.op("Div", [top!, graph.op("ReduceSum", [top!, graph.integers(1)])]) : top!;
  const expert: Expert = (x, index) => blocks.gatedFeedForward(x, `${name}.experts.${index}`, mixture.width);
  const mix = blocks.placement.device === "cpu" ? ownTokensOnly : allTokens;
  return mix(graph, x, mixture, { probabilities, experts: experts!, shares }, expert);
}
