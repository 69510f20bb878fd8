import { readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openCheckpoint } from "../../src/model/checkpoint";
import { Decoder } from "../../src/model/decoder";
import { itCutsTextIntoTokens } from "../support/awkward-text";
import { editJson, recorder, tiny, variantOf } from "../support/files";
import { itMatchesTransformers, referenceOf } from "../support/reference";

const open = (folder) => openCheckpoint(folder, recorder());
const load = async (folder) => Decoder.load(await open(folder));

describe.each(["qwen2", "qwen3", "llama", "llama-sharded", "mistral", "gpt2"])("a random %s", (name) => {
  itMatchesTransformers(tiny(name), name);
});

describe.each(["llama2", "qwen2-yarn", "llama-yarn", "qwen2-window"])("the config of %s", (name) => {
  const { base, changes } = referenceOf(name);
  itMatchesTransformers(variantOf(base, changes), name);
});

describe("a config from transformers 4", () => {
  const { rope_theta, ...rope_scaling } = JSON.parse(readFileSync(join(tiny("llama"), "config.json"))).rope_parameters;
  itMatchesTransformers(variantOf("llama", { rope_parameters: undefined, rope_theta, rope_scaling }), "llama");
});

describe.each(["qwen2", "llama"])("the tokenizer of %s", (name) => {
  itCutsTextIntoTokens(async () => (await open(tiny(name))).tokenizer);
});

describe("tokenizing", () => {
  it("gives the prompt its opening token once, and the response none", async () => {
    const { tokenizer } = await open(tiny("llama"));
    const openings = (ids) => ids.filter((id) => id === 0).length;
    const prompts = await Promise.all(["jar", "<|begin|>jar", ""].map((text) => tokenizer.encodePrompt(text)));
    expect(prompts.map(openings)).toEqual([1, 1, 1]);
    expect(openings((await tokenizer.encodeResponse("jar")).ids)).toBe(0);
  });

  it("keeps a combining mark with the letter that it was normalised into", async () => {
    const { tokenizer } = await open(tiny("qwen2"));
    expect((await tokenizer.encodeResponse("e\u0301x")).pieces).toEqual(["", "e\u0301", "x"]);
  });

  it("ignores truncation that a trainer left switched on", async () => {
    const folder = variantOf("qwen2");
    const truncation = { direction: "Right", max_length: 2, strategy: "LongestFirst", stride: 0 };
    editJson(join(folder, "tokenizer.json"), (tokenizer) => ({ ...tokenizer, truncation }));
    expect((await (await open(folder)).tokenizer.encodeResponse("qwzqwz")).ids).toHaveLength(6);
  });
});

describe("a checkpoint that cannot be run rightly is refused by name", () => {
  it.each([
    ["qwen2", { model_type: "mamba" }, 'model_type = "mamba" is not implemented'],
    ["llama", { sliding_window: 8 }, "sliding_window = 8"],
    ["qwen2", { layer_types: ["full_attention", "linear_attention"] }, 'layer_types.1 = "linear_attention"'],
    ["qwen2", { dual_chunk_attention_config: { chunk_size: 8 } }, "dual_chunk_attention_config"],
    ["qwen2", { rope_parameters: { rope_type: "default", mrope_section: [2, 2] } }, "mrope_section is not implemented"],
    ["llama", { mlp_bias: false }, "does not account for: layers.0.mlp.down_proj.bias"],
    ["qwen2", { quantization_config: { bits: 4 } }, "quantization_config"],
    ["llama", { rope_parameters: { rope_type: "dynamic", factor: 4 } }, 'rope_type = "dynamic"'],
    ["llama", { hidden_act: "gelu" }, 'hidden_act = "gelu"'],
    ["llama", { hidden_size: undefined }, "it lacks hidden_size"],
    ["llama", { intermediate_size: 64 }, "is [48], but config.json implies [64]"],
    ["llama", { num_hidden_layers: 1 }, "does not account for: layers.1."],
    ["llama", { num_hidden_layers: 3 }, "has no tensor layers.2."],
    ["gpt2", { scale_attn_by_inverse_layer_idx: true }, "scale_attn_by_inverse_layer_idx = true"],
  ])("%s with %j", async (name, changes, message) => {
    await expect(load(variantOf(name, changes))).rejects.toThrow(message);
  });

  it.each([
    ["is cut short", (folder) => truncateSync(join(folder, "model.safetensors"), 20_000)],
    ["Git LFS pointer", (folder) => writeFileSync(join(folder, "model.safetensors"), "version https://git-lfs")],
    ["has no tokenizer.json", (folder) => rmSync(join(folder, "tokenizer.json"))],
    ["is not valid JSON", (folder) => writeFileSync(join(folder, "config.json"), "{")],
  ])("%s", async (message, damage) => {
    const folder = variantOf("qwen2");
    damage(folder);
    await expect(load(folder)).rejects.toThrow(message);
  });
});
