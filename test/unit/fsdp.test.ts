import { copyFileSync, cpSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openCheckpoint } from "../../src/model/checkpoint";
import { readShards } from "../../src/model/fsdp-shards";
import { openSafetensors, readBytes } from "../../src/model/tensor/safetensors";
import { readStart, sliceRows } from "../../src/model/tensor/weight";
import { editJson, fixture, fresh, recorder, tiny } from "../support/files";
import { itMatchesTransformers, readAll } from "../support/reference";

const open = (folder) => openCheckpoint(folder, recorder());
const fingerprintOf = async (folder) => (await open(folder)).identity.fingerprint;
const shard = (actor, size, rank) => join(actor, `model_world_size_${size}_rank_${rank}.pt`);

/** What scripts/make_fsdp_shards.py had PyTorch write, laid out as verl lays it out. */
function actorOf(shards, checkpoint = "qwen2") {
  const actor = join(fresh("global_step_40"), "actor");
  cpSync(fixture("fsdp", shards), actor, { recursive: true });
  cpSync(tiny(checkpoint), join(actor, "huggingface"), { recursive: true });
  rmSync(join(actor, "huggingface", "model.safetensors"));
  return actor;
}

/** Changes text in a shard's pickle for other text as long, and clears the checksum, as PyTorch may. */
function editPickle(path, from, to) {
  const bytes = Buffer.from(readFileSync(path, "latin1").replaceAll(from, to), "latin1");
  bytes.writeUInt32LE(0, bytes.indexOf("PK\x01\x02") + 16);
  writeFileSync(path, bytes);
}

describe.each([
  ["fsdp1", "trl/checkpoint-1", "trl/checkpoint-1", "trl"],
  ["fsdp1-no-mesh", "qwen2", "qwen2", "qwen2"],
  ["fsdp1-hybrid", "qwen2", "qwen2", "qwen2"],
  ["fsdp2", "qwen2", "qwen2", "qwen2"],
  ["fsdp2-columns", "qwen2", "qwen2", "qwen2"],
  ["fsdp2-lora", "qwen2", "qwen2-plain-lora", "qwen2-plain-lora"],
  ["fsdp2-experts", "qwen3-moe", "qwen3-moe", "qwen3-moe"],
])("the shards of %s", (shards, base, merged, reference) => {
  const step = join(actorOf(shards, base), "..");
  itMatchesTransformers(step, reference);

  it("have the fingerprint of the merged checkpoint", async () => {
    expect(await fingerprintOf(step)).toBe(await fingerprintOf(tiny(merged)));
  });
});

it.each(["fsdp2", "fsdp2-columns"])("gives any rows of a matrix in %s, as a large vocabulary needs", async (shards) => {
  const name = "model.embed_tokens.weight";
  const whole = readBytes(openSafetensors(join(tiny("qwen2"), "model.safetensors")).tensors.get(name));
  const split = (await readShards(fixture("fsdp", shards))).get(name);
  for (const [start, end] of [
    [0, 160],
    [100, 161],
    [160, 320],
    [319, 320],
  ]) {
    expect(readStart(sliceRows(split, start, end)).equals(whole.subarray(64 * start, 64 * end))).toBe(true);
  }
});

describe("shards are the same checkpoint", () => {
  const expectSame = async (folder, name = "qwen2") =>
    expect(await fingerprintOf(folder)).toBe(await fingerprintOf(tiny(name)));

  it("by any of their folders' names, and by the one that a device's check is given", async () => {
    const actor = actorOf("fsdp2");
    for (const folder of [actor, join(actor, "huggingface"), (await open(actor)).folder]) await expectSame(folder);
  });

  it("with the config beside them", async () => {
    const actor = actorOf("fsdp2");
    cpSync(join(actor, "huggingface"), actor, { recursive: true });
    rmSync(join(actor, "huggingface"), { recursive: true });
    await expectSame(actor);
  });

  it("when their files have changed names", async () => {
    const actor = actorOf("fsdp2");
    for (const rank of [0, 1]) copyFileSync(shard(fixture("fsdp", "fsdp2"), 2, rank), shard(actor, 2, 1 - rank));
    await expectSame(actor);
  });

  it("without the files that are only replicas", async () => {
    const actor = actorOf("fsdp1-hybrid");
    for (const rank of [0, 3]) rmSync(shard(actor, 4, rank));
    await expectSame(actor);
  });

  it("as the base of an adapter", async () => {
    const adapter = fresh("adapter");
    cpSync(tiny("qwen2-lora"), adapter, { recursive: true });
    const base = { base_model_name_or_path: join(actorOf("fsdp2"), "..") };
    editJson(join(adapter, "adapter_config.json"), (config) => ({ ...config, ...base }));
    await expectSame(adapter, "qwen2-lora");
  });
});

it.each([
  ["lacks 1 of its 2 shards: model_world_size_2_rank_1.pt", "fsdp2", (actor) => rmSync(shard(actor, 2, 1))],
  ["lacks 1 of its 2 shards: model_world_size_2_rank_0.pt", "fsdp1-no-mesh", (actor) => rmSync(shard(actor, 2, 0))],
  ["lacks 2 of its 4 shards", "fsdp1-hybrid", (actor) => [1, 3].forEach((rank) => rmSync(shard(actor, 4, rank)))],
  ["do not make up model.embed_tokens.weight", "fsdp2", (actor) => cpSync(shard(actor, 2, 0), shard(actor, 2, 1))],
  ["runs with 2 and 8 processes", "fsdp2", (actor) => cpSync(shard(actor, 2, 0), shard(actor, 8, 0))],
  ["another shape or precision", "fsdp2", (actor) => cpSync(shard(fixture("fsdp", "fsdp1"), 2, 1), shard(actor, 2, 1))],
  ["cut short or damaged", "fsdp2", (actor) => truncateSync(shard(actor, 2, 1), 30_000)],
  ["has the placement Spare", "fsdp2", (actor) => editPickle(shard(actor, 2, 1), "\nShard\n", "\nSpare\n")],
  ["--backend fsdp --local_dir", "fsdp2", (actor) => editPickle(shard(actor, 2, 0), "\nDTensor\n", "\nXTensor\n")],
  ["holds FSDP shards, and no config.json", "fsdp2", (actor) => rmSync(join(actor, "huggingface", "config.json"))],
  ["its scale is not known", "fsdp2-lora", (actor) => rmSync(join(actor, "lora_train_meta.json"))],
])("refuses shards, saying: %s", async (message, shards, damage) => {
  const actor = actorOf(shards);
  damage(actor);
  await expect(open(actor)).rejects.toThrow(message);
});

it("stops when the trainer saves over a shard that is in use", async () => {
  const actor = actorOf("fsdp2");
  const checkpoint = await open(actor);
  cpSync(shard(actor, 2, 1), join(actor, "new"));
  renameSync(join(actor, "new"), shard(actor, 2, 1));
  await expect(readAll(checkpoint, [{ promptIds: [3], ids: [4] }])).rejects.toThrow("was replaced while it was in use");
});
