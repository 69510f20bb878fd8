import { inverseCount } from "../merci/inverse-count";
import { Graph, type Value } from "../tensor/graph";
import { createSession } from "../tensor/runtime";
import { allRows, type Tensor } from "../tensor/tensor";
import type { Network } from "./head";

export async function loadNetwork(width: number, build: (graph: Graph, states: Value) => Value): Promise<Network> {
  const graph = new Graph();
  graph.output("result", build(graph, graph.input("states", ["rows", width])));
  const session = await createSession<"result">(graph);
  return { run: async (states) => (await session.run({ states })).result, release: () => session.release() };
}

/** The u of each state. */
export async function inverseCounts(head: Network, chunks: readonly Tensor[]): Promise<number[]> {
  const counts: number[] = [];
  for (const states of chunks) for (const coins of allRows(await head.run(states))) counts.push(inverseCount(coins));
  return counts;
}
