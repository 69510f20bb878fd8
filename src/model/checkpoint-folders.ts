/** Finds the model in a folder as a trainer left it. */
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UserError } from "../common/errors";
import { isFolder } from "../common/files";
import type { Reporter } from "../common/reporter";
import { naturalOrder } from "../common/text";
import { hasShards } from "./fsdp-shards";
import { nameOf, parseHubName } from "./hub/name";
import { fetchSnapshot, type Wanted } from "./hub/snapshot";
import { ADAPTER_CONFIG, readAdapterConfig, type AdapterConfig } from "./lora";
import { mergeCommand } from "./merge-commands";
import { hasWeights, WEIGHTS_FILE } from "./weights";

const VERL_ADAPTER = "lora_adapter";
const STEP_FOLDER = /^(?:checkpoint-|global_step_)\d+$/;

export interface CheckpointFolders {
  /** A hub name or an absolute path. */
  name: string;
  /** Has config.json, and the weights if they are wanted. */
  folder: string;
  tokenizerFolder: string;
  adapter?: { folder: string; config: AdapterConfig };
  /** Has the weights in place of `folder`, as FSDP shards. */
  shardFolder?: string;
  onnxFile?: string;
}

const has = (folder: string, ...names: string[]): boolean => existsSync(join(folder, ...names));

/** verl keeps the config in a folder of its own, beside the shards. */
const shardPlace = (folder: string): string => (basename(folder) === "huggingface" ? dirname(folder) : folder);

function whyUnusable(folder: string): string {
  const command = mergeCommand(shardPlace(folder));
  if (command) return `holds shards that are not merged. Merge them, and then try again: ${command}`;
  if (hasShards(shardPlace(folder))) {
    const wanted = join(shardPlace(folder), "huggingface");
    return `holds FSDP shards, and no config.json. Copy the base model's config.json and tokenizer files to ${wanted}`;
  }
  const files = readdirSync(folder);
  const latest = files
    .filter((name) => STEP_FOLDER.test(name))
    .sort(naturalOrder)
    .at(-1);
  if (latest) return `holds a training run's checkpoints. Name one of them, such as ${join(folder, latest)}`;
  if (!has(folder, "config.json")) return "has no config.json. Choose the folder that save_pretrained wrote.";
  const pickled = files.some((name) => /\.(?:bin|pt)$/.test(name));
  return `has no ${WEIGHTS_FILE}. ${pickled ? "Load it in transformers and save it again" : "Copy the weights there"}.`;
}

/** verl's `global_step_N` keeps the policy under `actor`, as an adapter or a whole model. */
function innermost(folder: string): string {
  if (has(folder, "config.json") && hasWeights(folder)) return folder;
  if (isFolder(join(folder, "actor"))) return innermost(join(folder, "actor"));
  if (has(folder, VERL_ADAPTER, ADAPTER_CONFIG)) return join(folder, VERL_ADAPTER);
  return has(folder, "huggingface", "config.json") ? join(folder, "huggingface") : folder;
}

function baseOf(folder: string, { base_model_name_or_path: named, revision }: AdapterConfig): string {
  if (has(folder, "config.json") && hasWeights(folder)) return folder;
  // verl's merger names no base, and writes it around the adapter.
  if (!named && hasWeights(dirname(folder))) return dirname(folder);
  const onHub = named && parseHubName(named);
  const hubName = onHub && nameOf({ ...onHub, revision: onHub.revision ?? revision ?? undefined });
  const base = named && ([resolve(folder, named), named].find(isFolder) ?? hubName);
  if (base) return base;
  throw new UserError(
    `${folder} is a LoRA adapter whose base model ${named ? `${named} is not on this machine` : "is not named"}. ` +
      `Set base_model_name_or_path in its ${ADAPTER_CONFIG} to the base's folder or hub name.`,
  );
}

async function locate(source: string, wanted: Wanted, reporter: Reporter): Promise<{ name: string; folder: string }> {
  if (isFolder(source)) return { name: resolve(source), folder: resolve(source) };
  if (existsSync(source)) throw new UserError(`${source} is a file. Name the checkpoint's folder: ${dirname(source)}`);
  const onHub = parseHubName(source);
  if (!onHub) throw new UserError(`${source} is neither a folder nor a hub name. Check the path.`);
  const folder = await fetchSnapshot(onHub, reporter, wanted);
  // A branch or a tag may move, so what is recorded is its commit.
  return { name: nameOf({ ...onHub, revision: onHub.revision && basename(folder) }), folder };
}

function exportLayout(file: string): CheckpointFolders {
  const folder = [dirname(file), dirname(dirname(file))].find((folder) => has(folder, "config.json"));
  if (!folder) throw new UserError(`${file} has no config.json beside it. Copy it there, with tokenizer.json.`);
  return { name: file, folder, tokenizerFolder: folder, onnxFile: file };
}

function plainLayout(source: string, name: string, folder: string, wanted: Wanted): CheckpointFolders {
  const found = { name, folder, tokenizerFolder: folder };
  if (has(folder, "config.json")) {
    if (wanted === "description" || hasWeights(folder)) return found;
    if (hasShards(shardPlace(folder))) return { ...found, shardFolder: shardPlace(folder) };
    const onnxFile = [join(folder, "model.onnx"), join(folder, "onnx", "model.onnx")].find(existsSync);
    if (onnxFile) return { ...found, onnxFile };
  }
  throw new UserError(`${source} ${whyUnusable(folder)}`);
}

export async function findCheckpoint(source: string, wanted: Wanted, reporter: Reporter): Promise<CheckpointFolders> {
  if (source.endsWith(".onnx") && existsSync(source) && !isFolder(source)) return exportLayout(resolve(source));
  const { name, folder: outer } = await locate(source, wanted, reporter);
  const folder = innermost(outer);
  if (!has(folder, ADAPTER_CONFIG)) {
    if (has(folder, VERL_ADAPTER, ADAPTER_CONFIG)) {
      reporter.warn(`${source} is run without the adapter in it. To apply that, name ${join(folder, VERL_ADAPTER)}`);
    }
    return plainLayout(source, name, folder, wanted);
  }

  const config = readAdapterConfig(folder);
  const baseSource = baseOf(folder, config);
  const { folder: baseFolder } = await locate(baseSource, wanted, reporter);
  const base = plainLayout(
    `${baseSource}, the base of ${source},`,
    name,
    baseFolder === folder ? folder : innermost(baseFolder),
    wanted,
  );
  if (base.onnxFile || (base.folder !== folder && has(base.folder, ADAPTER_CONFIG))) {
    throw new UserError(
      `${baseSource}, the base of ${source}, is not a plain safetensors checkpoint. Name one that is.`,
    );
  }
  const own = [folder, join(dirname(folder), "huggingface")].slice(0, basename(folder) === VERL_ADAPTER ? 2 : 1);
  const tokenizerFolder = own.find((place) => has(place, "tokenizer.json")) ?? base.folder;
  return { ...base, tokenizerFolder, adapter: { folder, config } };
}
