import { basename } from "node:path";
import { inverseCount } from "../merci/inverse-count";
import { Graph } from "../model/graph";
import { createSession } from "../model/runtime";
import { openSafetensors } from "../model/safetensors";
import { allRows, type Tensor } from "../model/tensor";
import type { Activation, Head } from "./head";
import { METADATA_KEY, readOwnHead } from "./head-file";
import { headFingerprint } from "./identity";
import { readStateDict } from "./state-dict";

export interface OpenHead extends Head {
  identity: { name: string; fingerprint: string };
}

/** One of ours, or a plain state dict. */
export function openHead(path: string, activation?: Activation): OpenHead {
  const file = openSafetensors(path);
  const isOurs = METADATA_KEY in file.metadata;
  const head = isOurs ? readOwnHead(file, path) : readStateDict(file, path, activation);
  const identity = {
    name: basename(path),
    fingerprint: headFingerprint({ head: path, activation: isOurs ? undefined : activation }),
  };
  return { ...head, identity };
}

/** A head that is ready to run. */
export interface Counter {
  inverseCounts(states: Tensor): Promise<number[]>;
  release(): Promise<void>;
}

export async function loadCounter(head: Head): Promise<Counter> {
  const graph = new Graph();
  graph.output("coins", head.build(graph, graph.input("states", ["rows", head.width])));
  const session = await createSession<"coins">(graph);
  return {
    inverseCounts: async (states) => allRows((await session.run({ states })).coins).map(inverseCount),
    release: () => session.release(),
  };
}
