import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { describeModel, openCheckpoint } from "../../src/model/checkpoint";
import { Decoder } from "../../src/model/decoder";
import { readingChanges } from "../../src/model/edit-states";
import { Runner } from "../../src/model/forward/runner";
import { readShards } from "../../src/model/fsdp-shards";
import { sampleBatch } from "../../src/model/sampling";
import { VocabularyProjection } from "../../src/model/vocabulary";
import { encodeSafetensors, toFloats } from "../../src/model/tensor/safetensors";
import { allRows } from "../../src/model/tensor/tensor";
import { readStart } from "../../src/model/tensor/weight";
import { fixture, recorder, tiny, variantOf } from "../support/files";
import { itMatchesTransformers, readAll, referenceOf, statesOf, worstError } from "../support/reference";

const open = (folder) => openCheckpoint(folder, recorder());
const folderOf = (name) => {
  const { base, changes } = referenceOf(name);
  return base ? variantOf(base, changes) : tiny(name);
};

async function expectStatesOf(name, folder) {
  const reference = referenceOf(name);
  // Together, since LongRoPE must keep a short text apart from a long one that starts with it.
  const [short, long] = await readAll(await open(folder), [
    { promptIds: reference.prompt_ids, ids: reference.response_ids },
    { promptIds: [], ids: reference.long_ids },
    { promptIds: reference.prompt_ids, ids: [...reference.response_ids, ...reference.long_ids.slice(0, 400)] },
  ]);
  expect(worstError(short, allRows(reference.hidden))).toBeLessThan(1e-4);
  const sampled = reference.long_rows.map((row) => long[row]);
  expect(worstError(sampled, allRows(reference.long_hidden))).toBeLessThan(1e-4);
}

describe.each(["qwen3-moe", "olmo2", "olmo3", "gemma3", "gemma3-images", "phi3", "phi3-older", "smollm3"])(
  "a random %s",
  (name) => itMatchesTransformers(folderOf(name), name),
);

it.each([
  "phi3",
  "qwen3-attn-factor",
  "qwen3-moe-window",
  "olmo3-older",
  "gemma3-older",
  "gemma3-images-lora",
  "smollm3-window",
])("scores %s within 1e-4 of transformers", (name) => expectStatesOf(name, folderOf(name)));

it("reads experts that were saved in two tensors for each layer", async () => {
  const folder = variantOf("qwen3-moe");
  const tensors = [...(await readShards(fixture("fsdp", "fsdp2-experts")))].map(([name, weight]) => [
    name,
    { data: toFloats(weight, readStart(weight)), dims: weight.shape },
  ]);
  expect(Object.fromEntries(tensors)["model.layers.0.mlp.experts.gate_up_proj"].dims).toEqual([6, 16, 32]);
  writeFileSync(join(folder, "model.safetensors"), Buffer.concat(encodeSafetensors(Object.fromEntries(tensors), {})));
  await expectStatesOf("qwen3-moe", folder);
});

describe("LongRoPE, in a text that grows past its short length", () => {
  const { prompt_ids: promptIds, response_ids: ids, hidden } = referenceOf("phi3-older");
  const checkpoint = open(folderOf("phi3-older"));

  it("reads an edited text again from its start", async () => {
    const reader = readingChanges(await Decoder.load(await checkpoint));
    const read = async (text) => {
      const [{ kept, states }, rows] = [reader.read(text), []];
      for await (const { chunks } of states) rows.push(...chunks.flatMap(allRows));
      return { kept, rows };
    };
    await read(promptIds);
    const { rows } = await read([...promptIds, ...ids]);
    expect(worstError(rows.slice(promptIds.length), allRows(hidden))).toBeLessThan(1e-4);
    expect([(await read([...promptIds, ...ids.slice(0, 9)])).kept, (await read(promptIds)).kept]).toEqual([85, 0]);
    await reader.release();
  });

  it("samples each answer of a batch as it would alone", async () => {
    const decoder = await Decoder.load(await checkpoint);
    const projection = await VocabularyProjection.load(await checkpoint);
    const sample = async (seeds, stopIds) => {
      const options = { temperature: 1, topP: 1, maxTokens: 8, stopIds: new Set(stopIds) };
      const prefix = await decoder.runPrompt(promptIds);
      const streams = seeds.map((seed) => seededRandom(seed));
      return (await sampleBatch({ decoder, projection }, prefix, streams, options)).map(({ ids }) => ids);
    };
    const [[first], [second], [third]] = [await sample([1]), await sample([2]), await sample([3])];
    // The first answer leaves the batch just as the others are run again.
    expect(await sample([1, 2, 3], [first[2]])).toEqual([first.slice(0, 2), second, third]);
    await Promise.all([decoder.release(), projection.release()]);
  });
});

it("gives the same states when every expert computes every token, as on a GPU", async () => {
  const [checkpoint, reference] = [await open(tiny("qwen3-moe")), referenceOf("qwen3-moe")];
  const { architecture } = checkpoint;
  const asOnGpu = (blocks) => Object.create(blocks, { placement: { value: { device: "cuda", precision: "fp32" } } });
  const layer = (blocks, x, index) => architecture.layer(asOnGpu(blocks), x, index);
  const model = { ...checkpoint, architecture: { ...architecture, layer } };
  const decoder = new Decoder(await Runner.whole(model, { device: "cpu", precision: "fp32" }));
  const states = await statesOf(decoder, reference.prompt_ids, reference.response_ids);
  expect(worstError(states, allRows(reference.hidden))).toBeLessThan(1e-4);
  await decoder.release();
});

it.each(Object.entries(JSON.parse(readFileSync(fixture("fingerprints.json"), "utf8"))))(
  "keeps the fingerprints that %s had before it could be run",
  async (name, { trainer, outline }) => {
    expect((await open(folderOf(name))).identity.fingerprint).toBe(trainer);
    expect((await describeModel(folderOf(name), recorder())).identity.fingerprint).toBe(outline);
  },
);

it.each([
  ["qwen3", { model_type: "qwen3_5" }, "python -m merci_trainer.replay"],
  ["qwen3-moe", { num_experts_per_tok: 7 }, "num_experts_per_tok is 7, and it has 6 experts"],
  ["qwen3-moe", { decoder_sparse_step: 3 }, "has no tensor layers.0.mlp.gate_proj.weight"],
  ["olmo2", { clip_qkv: 8 }, "clip_qkv = 8"],
  ["olmo3", { rope_theta: 10_000 }, "rope_theta = 10000"],
  ["olmo3", { rope_parameters: { rope_type: "yarn", rope_theta: 5e5, factor: 8 } }, "does not say which layers"],
  ["gemma3", { final_logit_softcapping: 30 }, "final_logit_softcapping = 30"],
  ["gemma3", { use_bidirectional_attention: true }, "use_bidirectional_attention = true"],
  ["gemma3", { hidden_activation: "gelu" }, 'hidden_activation = "gelu"'],
  ["gemma3-images", { text_config: { attn_logit_softcapping: 50 } }, "attn_logit_softcapping = 50"],
  ["gemma3-images", { quantization_config: { bits: 4 } }, "quantization_config"],
  ["phi3", { lm_head_bias: true }, "lm_head_bias = true"],
  ["phi3", { rope_scaling: { type: "longrope", short_factor: [1] } }, "must each have 3 numbers"],
  ["phi3", { rope_scaling: { type: "longrope", long_mscale: 1.2 } }, "long_mscale is not implemented"],
  ["llama", { partial_rotary_factor: 0.5 }, "partial_rotary_factor = 0.5"],
  ["smollm3", { no_rope_layers: [1] }, "no_rope_layers covers 1 of 4 layers"],
])("refuses %s with %j by name", async (name, changes, message) => {
  await expect(open(variantOf(name, changes)).then((checkpoint) => Decoder.load(checkpoint))).rejects.toThrow(message);
});
