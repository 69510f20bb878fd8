import { inverseCount } from "../method/inverse-count";
import { Graph, type Value } from "../model/tensor/graph";
import { createSession } from "../model/tensor/runtime";
import { allRows, rowsFrom, type Tensor } from "../model/tensor/tensor";
import type { Counter } from "./counter";

/** Something that maps rows of states to rows of numbers, ready to run. */
export interface Network {
  run(states: Tensor): Promise<Tensor>;
  release(): Promise<void>;
}

export async function loadNetwork(width: number, build: (graph: Graph, states: Value) => Value): Promise<Network> {
  const graph = new Graph();
  graph.output("result", build(graph, graph.input("states", ["rows", width])));
  const session = await createSession<"result">(graph);
  return { run: async (states) => (await session.run({ states })).result, release: () => session.release() };
}

/** A Coin Flipping Network's counter, from the network that maps each state to its coins. */
export function coinCounter(network: Network): Counter {
  return {
    async measure({ chunks }, { from = 0 }) {
      const u: number[] = [];
      let start = 0;
      for (const chunk of chunks) {
        const states = rowsFrom(chunk, Math.max(0, from - start));
        start += chunk.dims[0]!;
        if (states.data.length > 0) u.push(...allRows(await network.run(states)).map(inverseCount));
      }
      return { u };
    },
    release: () => network.release(),
  };
}
