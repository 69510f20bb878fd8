import { range } from "d3-array";
import { inverseCount } from "../../method/inverse-count";
import { known, mean } from "../../method/statistics";
import { allRows, joinRows, rowsFrom, type Tensor } from "../../model/tensor/tensor";
import type { Counter } from "../counter";
import { loadNetwork, type Network } from "../network";
import type { Site } from "../site";
import { Projector, type View } from "../views";

/** A network's u is at least this, so that its count is finite. */
const LEAST_U = 1e-12;

export interface Layer {
  weight: Tensor;
  bias: Tensor;
}

/** Its outputs are the sum of those of two MLPs, on standardised inputs. */
export interface CoinNetwork {
  mean: Tensor;
  scale: Tensor;
  trained: Layer[];
  prior: Layer[];
}

function load({ mean: centre, scale, trained, prior }: CoinNetwork): Promise<Network> {
  return loadNetwork(centre.dims[0]!, (graph, rows) => {
    const inputs = graph.op("Div", [graph.op("Sub", [rows, graph.constant(centre)]), graph.constant(scale)]);
    const outputs = [trained, prior].map((layers) =>
      layers.reduce((x, { weight, bias }, at) => {
        const operands = [at === 0 ? x : graph.op("Relu", [x]), graph.constant(weight), graph.constant(bias)];
        return graph.op("Gemm", operands, { transB: 1 });
      }, inputs),
    );
    return graph.op("Add", outputs);
  });
}

/** There is a network for each view. Without views, there is one for the last layer. */
export async function loadCounter(
  views: readonly View[],
  stored: readonly CoinNetwork[],
  site?: Site,
): Promise<Counter> {
  const [projector, networks] = [await Projector.open(views, site), await Promise.all(stored.map(load))];
  const half = Math.floor(stored[0]!.trained.at(-1)!.bias.dims[0]! / 2);
  return {
    async measure(states, { from = 0 }) {
      if (states.chunks.length === 0) return { u: [], firstHalf: [] };
      const inputs = views.length > 0 ? await projector.pointsOf(states) : [joinRows(states.chunks)];
      const outputs: Float32Array[][] = [];
      for (const [network, all] of known(inputs.map((rows, at) => rows && ([networks[at]!, rows] as const)))) {
        const rows = rowsFrom(all, from);
        outputs.push(rows.data.length > 0 ? allRows(await network.run(rows)) : []);
      }
      const countAt = (token: number, start: number, end?: number): number =>
        mean(outputs.map((rows) => 1 / Math.max(LEAST_U, inverseCount(rows[token]!.subarray(start, end)))));
      const tokens = range(outputs[0]!.length);
      return {
        u: tokens.map((token) => 1 / countAt(token, 0)),
        firstHalf: tokens.map((token) => 1 / (1 + countAt(token, half) / countAt(token, 0, half))),
      };
    },
    release: async () => void (await Promise.all([projector, ...networks].map((part) => part.release()))),
  };
}
