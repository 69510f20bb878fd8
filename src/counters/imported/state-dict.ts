import { UserError } from "../../common/errors";
import { naturalOrder } from "../../common/text";
import type { Graph, Value } from "../../model/tensor/graph";
import type { Tensor } from "../../model/tensor/tensor";
import { ACTIVATIONS, NEEDS_ACTIVATION, NEEDS_LAYERS, type Activation, type Head, type NetworkShape } from "../head";
import { coinCounter, loadNetwork } from "../network";

/** A tensor of a state dict, whatever it was saved in. */
export interface Parameter {
  name: string;
  shape: readonly number[];
  read(): Tensor;
}

interface Layer {
  name: string;
  weight: Parameter;
  bias: Parameter | undefined;
  inputs: number;
  outputs: number;
}

const ACTIVATE: Record<Activation, (graph: Graph, x: Value) => Value> = {
  relu: (graph, x) => graph.op("Relu", [x]),
  gelu: (graph, x) => graph.op("Gelu", [x]),
  silu: (graph, x) => graph.op("Mul", [x, graph.op("Sigmoid", [x])]),
  tanh: (graph, x) => graph.op("Tanh", [x]),
};

function layersOf(tensors: readonly Parameter[], path: string): Layer[] {
  const layers = tensors
    .filter(({ name, shape }) => /(?:^|\.)weight$/.test(name) && shape.length === 2)
    .map((weight): Layer => {
      const name = weight.name.replace(/\.?weight$/, "");
      const bias = tensors.find((tensor) => tensor.name === weight.name.replace(/weight$/, "bias"));
      const [outputs, inputs] = weight.shape as [number, number];
      return { name, weight, bias: bias?.shape.join() === String(outputs) ? bias : undefined, inputs, outputs };
    });
  const stray = tensors.find((tensor) => !layers.some((l) => l.weight === tensor || l.bias === tensor));
  if (stray || layers.length === 0) {
    const found = stray ? `${stray.name} [${stray.shape.join(", ")}] is no part of one` : "it has no tensors";
    throw new UserError(
      `${path} is not a head: a head is a state dict of Linear layers, and ${found}. For any other network, export it to ONNX.`,
    );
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

function describe(layers: readonly Layer[]): string {
  return layers.map(({ name, inputs, outputs }) => `${name} (${inputs} → ${outputs})`).join(", ");
}

function inGivenOrder(layers: readonly Layer[], names: readonly string[], path: string): Layer[] {
  const ordered = layers.toSorted((a, b) => names.indexOf(a.name) - names.indexOf(b.name));
  if (ordered.map(({ name }) => name).join() !== names.join()) {
    throw new UserError(`--layers must name each layer of ${path} once: ${describe(layers)}.`);
  }
  if (!isChain(ordered)) throw new UserError(`In that order, the layers of ${path} do not fit: ${describe(ordered)}.`);
  return ordered;
}

/** A state dict does not say in which order its layers run: that has to follow from their numbers or their shapes. */
function inOrder(layers: Layer[], path: string): Layer[] {
  const numbered = new Set(layers.map(({ name }) => name.replace(/\d+/g, ""))).size === 1;
  const sorted = layers.toSorted((a, b) => naturalOrder(a.name, b.name));
  const ordered = numbered && isChain(sorted) ? sorted : chainByShape(layers);
  if (ordered) return ordered;
  throw new UserError(
    `The layers of ${path} do not form one chain in a clear order: ${describe(sorted)}. Name them in order with ` +
      "--layers. If they are not one chain, as with a prior network beside the head, export the whole to ONNX.",
    NEEDS_LAYERS,
    sorted.map(({ name }) => name),
  );
}

/** A linear or MLP head that someone else trained. */
export function readStateDict(
  tensors: readonly Parameter[],
  path: string,
  { activation, layers: order }: NetworkShape,
): Head {
  const found = layersOf(tensors, path);
  const layers = order ? inGivenOrder(found, order, path) : inOrder(found, path);
  if (layers.length > 1 && !activation) {
    throw new UserError(
      `${path} has ${layers.length} layers, and does not say which activation is used between them. ` +
        `Pass --activation ${ACTIVATIONS.join("|")}.`,
      NEEDS_ACTIVATION,
    );
  }
  const width = layers[0]!.inputs;
  const build = (graph: Graph, states: Value): Value =>
    layers.reduce((x, { weight, bias }, index) => {
      const parameters = (bias ? [weight, bias] : [weight]).map((tensor) => graph.constant(tensor.read()));
      return graph.op("Gemm", [index === 0 ? x : ACTIVATE[activation!](graph, x), ...parameters], { transB: 1 });
    }, states);
  return { width, coins: layers.at(-1)!.outputs, offset: 0, load: () => loadNetwork(width, build).then(coinCounter) };
}
