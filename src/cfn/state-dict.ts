import { UserError } from "../common/errors";
import { naturalOrder } from "../common/text";
import type { Graph, Value } from "../model/graph";
import { readTensor, type Safetensors, type StoredTensor } from "../model/safetensors";
import { ACTIVATIONS, NEEDS_ACTIVATION, type Activation, type Head } from "./head";

interface Layer {
  name: string;
  weight: StoredTensor;
  bias: StoredTensor | undefined;
  inputs: number;
  outputs: number;
}

const ACTIVATE: Record<Activation, (graph: Graph, x: Value) => Value> = {
  relu: (graph, x) => graph.op("Relu", [x]),
  gelu: (graph, x) => graph.op("Gelu", [x]),
  silu: (graph, x) => graph.op("Mul", [x, graph.op("Sigmoid", [x])]),
  tanh: (graph, x) => graph.op("Tanh", [x]),
};

function layersOf({ tensors }: Safetensors, path: string): Layer[] {
  const layers = [...tensors.values()]
    .filter(({ name, shape }) => /(?:^|\.)weight$/.test(name) && shape.length === 2)
    .map((weight): Layer => {
      const name = weight.name.slice(0, -"weight".length);
      const bias = tensors.get(`${name}bias`);
      const [outputs, inputs] = weight.shape as [number, number];
      return { name, weight, bias: bias?.shape.join() === String(outputs) ? bias : undefined, inputs, outputs };
    });
  const stray = [...tensors.values()].find((tensor) => !layers.some((l) => l.weight === tensor || l.bias === tensor));
  if (stray || layers.length === 0) {
    const found = stray ? `${stray.name} [${stray.shape.join(", ")}] is no part of one` : "it has no tensors";
    throw new UserError(`${path} is not a head: a head is a state dict of Linear layers, and ${found}.`);
  }
  return layers;
}

function isChain(layers: readonly Layer[]): boolean {
  return layers.every((layer, index) => index === 0 || layers[index - 1]!.outputs === layer.inputs);
}

/** The order, where at every link exactly one layer fits. */
function chainByShape(layers: readonly Layer[]): Layer[] | null {
  const chain: Layer[] = [];
  while (chain.length < layers.length) {
    const left = layers.filter((layer) => !chain.includes(layer));
    const first = left.filter((layer) => !left.some((other) => other !== layer && other.outputs === layer.inputs));
    if (first.length !== 1) return null;
    chain.push(first[0]!);
  }
  return isChain(chain) ? chain : null;
}

/** A safetensors file does not keep the layers' order: it has to follow from their numbers or their shapes. */
function inOrder(layers: Layer[], path: string): Layer[] {
  const numbered = new Set(layers.map(({ name }) => name.replace(/\d+/g, ""))).size === 1;
  const sorted = layers.toSorted((a, b) => naturalOrder(a.name, b.name));
  const ordered = numbered && isChain(sorted) ? sorted : chainByShape(layers);
  if (ordered) return ordered;
  throw new UserError(
    `The layers of ${path} do not form one chain in a clear order: ` +
      `${sorted.map(({ weight, inputs, outputs }) => `${weight.name} (${inputs} → ${outputs})`).join(", ")}. ` +
      "Save the state dict of an nn.Sequential.",
  );
}

/** A linear or MLP head that someone else trained. */
export function readStateDict(file: Safetensors, path: string, given: Activation | undefined): Head {
  const layers = inOrder(layersOf(file, path), path);
  const activation = given ?? ACTIVATIONS.find((name) => name === file.metadata["activation"]?.toLowerCase());
  if (layers.length > 1 && !activation) {
    throw new UserError(
      `${path} has ${layers.length} layers, and does not say which activation stands between them. ` +
        `Pass --activation ${ACTIVATIONS.join("|")}.`,
      NEEDS_ACTIVATION,
    );
  }
  return {
    width: layers[0]!.inputs,
    coins: layers.at(-1)!.outputs,
    offset: 0,
    build: (graph, states) =>
      layers.reduce((x, { weight, bias }, index) => {
        const parameters = (bias ? [weight, bias] : [weight]).map((tensor) => graph.constant(readTensor(tensor)));
        return graph.op("Gemm", [index === 0 ? x : ACTIVATE[activation!](graph, x), ...parameters], { transB: 1 });
      }, states),
  };
}
