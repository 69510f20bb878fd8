import { range } from "d3-array";
import { randomSigns, seededRandom } from "../common/random";
import { inverseCount } from "../method/inverse-count";
import type { Device } from "../model/devices/options";
import { errorsOf, TOLERANCE } from "../model/devices/errors";
import { asPercent } from "../model/devices/verdicts";
import { Graph, type Value } from "../model/tensor/graph";
import { causeIn, createSession, type Feeds } from "../model/tensor/runtime";
import { allRows, joinRows, rowsFrom, withRowCount, type Tensor } from "../model/tensor/tensor";
import type { Counter } from "./counter";
import type { Site } from "./site";

/** A device is always given this many rows, so that its check covers every run. */
export const DEVICE_ROWS = 512;

/** Something that maps rows of states to rows of numbers, ready to run. `others` are its further inputs. */
export interface Network {
  run(states: Tensor, others?: Feeds): Promise<Tensor>;
  release(): Promise<void>;
}

export type Build = (graph: Graph, states: Value) => Value;

export function graphOfNetwork(width: number, build: Build): Graph {
  const graph = new Graph();
  graph.output("result", build(graph, graph.input("states", ["rows", width])));
  return graph;
}

async function open(width: number, build: Build, device: Device): Promise<Network> {
  const session = await createSession<"result">(graphOfNetwork(width, build), { device });
  const run = async (states: Tensor, others?: Feeds): Promise<Tensor> =>
    (await session.run({ ...others, states })).result;
  async function runPadded(states: Tensor, others?: Feeds): Promise<Tensor> {
    const parts: Tensor[] = [];
    for (const start of range(0, Math.max(1, states.dims[0]!), DEVICE_ROWS))
      parts.push(await run(withRowCount(rowsFrom(states, start), DEVICE_ROWS), others));
    return withRowCount(joinRows(parts), states.dims[0]!);
  }
  return { run: device === "cpu" ? run : runPadded, release: () => session.release() };
}

/** What a network is checked with on a device. */
export type Trial = () => Parameters<Network["run"]>;

/** It is always fp32 on a device, where it is first compared with the CPU. */
export async function loadNetwork(
  width: number,
  build: Build,
  site?: Site,
  trial: Trial = () => [{ data: randomSigns(seededRandom("trial"), DEVICE_ROWS * width), dims: [DEVICE_ROWS, width] }],
): Promise<Network> {
  if (!site || site.device === "cpu") return open(width, build, "cpu");
  const [onCpu, inputs] = [await open(width, build, "cpu"), trial()];
  let onDevice: Network | undefined;
  let objection: string;
  try {
    onDevice = await open(width, build, site.device);
    const error = Math.max(...errorsOf(allRows(await onDevice.run(...inputs)), allRows(await onCpu.run(...inputs))));
    if (error <= TOLERANCE.fp32) return await onCpu.release().then(() => onDevice!);
    objection = Number.isFinite(error) ? `its result differs by ${asPercent(error)}` : "its result is not finite";
  } catch (error) {
    objection = causeIn(error);
  }
  await onDevice?.release();
  site.warn(`The head runs on the CPU, since it fails its check on ${site.device}: ${objection}.`);
  site.device = "cpu";
  return onCpu;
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
