/** Rounds a checkpoint's matrices to bytes as it loads. Each layer reads a short text in fp32 to set its scales. */
import { Blocks } from "../architectures/blocks";
import { outputByteWeights } from "../architectures/byte-products";
import { ON_CPU } from "../devices/options";
import { Graph, type Supplies } from "../tensor/graph";
import { createSession } from "../tensor/runtime";
import type { Tensor } from "../tensor/tensor";
import { emptyKeyValues } from "./cache";
import { embed, type Model } from "./model";
import { feedsOf, straightStep, type Step } from "./step";

/** It is fixed, so that every job gives a checkpoint the same rounded weights. The check reads another text. */
const TEXT =
  "Find all real x with x^2 - 5x + 6 = 0.\n\nFirst, I factor it: $(x - 2)(x - 3) = 0$. Hmm, but is that right? " +
  "Alternatively, use $\\sqrt{25 - 24}$.\n```python\nfor x in range(10):\n    if f(x) == 0: print(x)\n```\n" +
  "**Therefore**, Maria's answer is \\boxed{2, 3}, and she needs 12 more apples.";
const TOKENS = 96;

/** The text, and its residual stream before each layer that has been reached. */
const readings = new WeakMap<Model, { step: Step; streams: Tensor[] }>();

async function readingOf(model: Model): Promise<{ step: Step; streams: Tensor[] }> {
  if (!readings.has(model)) {
    const ids = await model.tokenizer!.encodePrompt(TEXT);
    const step = straightStep(0, ids.slice(0, Math.min(TOKENS, model.architecture.shape.context)));
    readings.set(model, { step, streams: [embed(model, step)] });
  }
  return readings.get(model)!;
}

async function roundLayer(model: Model, layer: number): Promise<Supplies> {
  const { architecture, weights } = model;
  const { step, streams } = await readingOf(model);
  while (streams.length <= layer) await roundLayer(model, streams.length - 1);
  const graph = new Graph();
  const blocks = new Blocks(graph, weights, architecture, ON_CPU);
  graph.output("next", architecture.layer(blocks, graph.input("stream", ["rows", architecture.shape.hidden]), layer));
  outputByteWeights(graph, blocks.linears, step.ids.length);
  const session = await createSession(graph, { once: true });
  let outputs: Record<string, Tensor> = {};
  await emptyKeyValues([layer], architecture.shape, "cpu")
    .advance(step, async (past) => {
      return (outputs = await session.run({ ...feedsOf(step, architecture), ...past, stream: streams[layer]! }));
    })
    .finally(() => session.release());
  streams[layer + 1] = outputs["next"]!;
  return outputs;
}

export async function byteWeightsOf(model: Model, layers: readonly number[]): Promise<Supplies> {
  const supplies: Supplies = {};
  for (const layer of layers) Object.assign(supplies, await roundLayer(model, layer));
  return supplies;
}
