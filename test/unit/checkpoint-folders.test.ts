import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openCheckpoint, openModel } from "../../src/model/checkpoint";
import { openLocalStates } from "../../src/model/local-states";
import { allRows } from "../../src/model/tensor/tensor";
import { editJson, fresh, recorder, tiny, variantOf } from "../support/files";
import { itMatchesTransformers, readAll, referenceOf, worstError } from "../support/reference";
import { Decoder } from "../../src/model/decoder";

const open = (folder) => openCheckpoint(folder, recorder());
const fingerprintOf = async (folder) => (await open(folder)).identity.fingerprint;
const copy = (name, to) => cpSync(tiny(name), to, { recursive: true });

function adapterWith(changes, folder = fresh("adapter")) {
  copy("qwen2-lora", folder);
  editJson(join(folder, "adapter_config.json"), (config) => ({
    ...config,
    base_model_name_or_path: tiny("qwen2"),
    ...changes,
  }));
  return folder;
}

/** As verl leaves a step: FSDP shards, and the config and tokenizer in a folder beside them. */
function verlStep({ merged }) {
  const step = fresh("global_step_40");
  copy("qwen2", join(step, "actor", "huggingface"));
  writeFileSync(join(step, "actor", "model_world_size_2_rank_0.pt"), "");
  if (!merged) rmSync(join(step, "actor", "huggingface", "model.safetensors"));
  return step;
}

describe.each(["qwen2-lora", "llama-rslora", "gpt2-lora"])("the PEFT adapter %s", (name) => {
  itMatchesTransformers(tiny(name), name);
});

describe("TRL's checkpoint-N", () => itMatchesTransformers(tiny("trl/checkpoint-1"), "trl"));

describe("verl's global_step_N", () => {
  itMatchesTransformers(verlStep({ merged: true }), "qwen2");

  it("is its adapter over the base, when it was trained with LoRA", async () => {
    const step = verlStep({ merged: false });
    adapterWith({}, join(step, "actor", "lora_adapter"));
    expect(await fingerprintOf(step)).toBe(await fingerprintOf(tiny("qwen2-lora")));
  });
});

it.each([
  ["dist_ckpt", (folder) => `python -m verl.model_merger merge --backend megatron --local_dir "${folder}"`],
  [
    "pytorch_model_fsdp_0",
    (folder) => `accelerate merge-weights "${join(folder, "pytorch_model_fsdp_0")}" "${folder}"`,
  ],
])("gives the merge command for shards in %s", async (shards, commandFor) => {
  const folder = fresh("checkpoint-5");
  mkdirSync(join(folder, shards), { recursive: true });
  await expect(open(folder)).rejects.toThrow(commandFor(folder));
});

it("tells apart a base, its adapter, another scale of that, and a fine-tune", async () => {
  const folders = [tiny("qwen2"), tiny("qwen2-lora"), adapterWith({ lora_alpha: 4 }), tiny("trl/checkpoint-1")];
  expect(new Set(await Promise.all(folders.map(fingerprintOf))).size).toBe(4);
});

it("names the latest checkpoint of a training run's folder", async () => {
  const run = fresh("run");
  for (const step of [9, 10]) mkdirSync(join(run, `checkpoint-${step}`), { recursive: true });
  await expect(open(run)).rejects.toThrow(`such as ${join(run, "checkpoint-10")}`);
});

it.each([
  [{ lora_alpha: 0 }, "lora_alpha = 0, which would switch the adapter off"],
  [{ use_dora: true }, "use_dora = true is not implemented"],
  [{ a_future_field: 3 }, "a_future_field = 3 is not implemented"],
  [{ peft_type: "IA3" }, 'peft_type = "IA3"'],
  [{ init_lora_weights: "pissa" }, 'init_lora_weights = "pissa"'],
  [{ r: 8 }, "no lora_A and lora_B of rank 8"],
  [{ base_model_name_or_path: "/gone/base" }, "/gone/base is not on this machine"],
  [{ base_model_name_or_path: tiny("gpt2") }, "which its base model lacks"],
  [{ base_model_name_or_path: tiny("qwen3") }, "does not fit it"],
])("refuses an adapter with %j", async (changes, message) => {
  await expect(open(adapterWith(changes)).then((checkpoint) => Decoder.load(checkpoint))).rejects.toThrow(message);
});

describe("an ONNX export", () => {
  const folder = variantOf("qwen2");
  rmSync(join(folder, "model.safetensors"));
  copy("qwen2-onnx", folder);

  it("gives transformers' hidden states within 1e-4", async () => {
    const reference = referenceOf("qwen2");
    const [short, long] = await readAll(await openModel(folder, recorder()), [
      { promptIds: reference.prompt_ids, ids: reference.response_ids },
      { promptIds: [], ids: reference.long_ids },
    ]);
    expect(worstError(short, allRows(reference.hidden))).toBeLessThan(1e-4);
    const sampled = reference.long_rows.map((row) => long[row]);
    expect(worstError(sampled, allRows(reference.long_hidden))).toBeLessThan(1e-4);
  });

  it("is refused for what it cannot do", async () => {
    const checkpoint = await openModel(join(folder, "model.onnx"), recorder());
    await expect(open(folder)).rejects.toThrow("can only score whole files");
    await expect(openLocalStates(checkpoint, { device: "webgpu" }, recorder())).rejects.toThrow("only on the CPU");
  });
});
