import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { isFolder, readJsonFile } from "../common/files";
import type { Reporter } from "../common/reporter";
import type { Architecture } from "./architectures/architecture";
import { architectureOf } from "./architectures";
import { readChatTemplate, type ChatTemplate } from "./chat-template";
import { fetchSnapshot, type Wanted } from "./hub/snapshot";
import { readSpecialTokens, Tokenizer } from "./tokenizer";
import { Weights, WEIGHTS_FILE, WEIGHTS_INDEX } from "./weights";

const HUB_NAME = /^\w[\w.-]*(?:\/\w[\w.-]*)?$/;

/** What a transformers folder says about its model, apart from the weights. */
export interface ModelDescription {
  /** `name` is a hub name or an absolute path: either opens it again from anywhere. */
  identity: { name: string; fingerprint: string };
  architecture: Architecture;
  tokenizer: Tokenizer;
  chatTemplate: ChatTemplate | null;
  stopIds: Set<number>;
}

/** Opening one reads no weights into memory. */
export interface Checkpoint extends ModelDescription {
  /** Where the weights lie: the source itself, or its snapshot in the hub cache. */
  folder: string;
  weights: Weights;
}

function whyUnusable(folder: string, wanted: Wanted): string | null {
  const files = readdirSync(folder);
  const has = (name: string): boolean => existsSync(join(folder, name));
  // transformers would apply the adapter, so the weights beside it are not the model.
  if (has("adapter_config.json")) return "is a LoRA adapter. Merge it into its base with PEFT's merge_and_unload";
  if (!has("config.json")) return "has no config.json. Choose the folder that save_pretrained wrote";
  if (wanted === "weights" && !has(WEIGHTS_FILE) && !has(WEIGHTS_INDEX)) {
    const pickled = files.some((name) => /\.(?:bin|pt)$/.test(name));
    return `has no ${WEIGHTS_FILE}. ${pickled ? "Load it in transformers and save it again" : "Copy the weights there"}`;
  }
  return has("tokenizer.json") ? null : "has no tokenizer.json. Copy it there from the base model";
}

function stopIdsOf(folder: string, tokenizer: Tokenizer): Set<number> {
  const configured = ["config.json", "generation_config.json"]
    .map((name) => join(folder, name))
    .filter(existsSync)
    .flatMap((path) => readJsonFile(path)["eos_token_id"]);
  const endToken = readSpecialTokens(folder)["eos_token"];
  return new Set([...configured, endToken && tokenizer.idOf(endToken)].filter((id) => typeof id === "number"));
}

async function locate(source: string, wanted: Wanted, reporter: Reporter): Promise<{ name: string; folder: string }> {
  if (isFolder(source)) return { name: resolve(source), folder: resolve(source) };
  if (existsSync(source)) throw new UserError(`${source} is a file. Name the checkpoint's folder: ${dirname(source)}`);
  if (!HUB_NAME.test(source)) throw new UserError(`${source} is neither a folder nor a hub name. Check the path.`);
  return { name: source, folder: await fetchSnapshot(source, reporter, wanted) };
}

async function describe(source: string, wanted: Wanted, reporter: Reporter): Promise<Omit<Checkpoint, "weights">> {
  const { name, folder } = await locate(source, wanted, reporter);
  const problem = whyUnusable(folder, wanted);
  if (problem) throw new UserError(`${source} ${problem}.`);
  const architecture = architectureOf(readJsonFile(join(folder, "config.json")), source);
  const tokenizer = new Tokenizer(folder);
  return {
    identity: { name, fingerprint: fingerprint(JSON.stringify(architecture.shape), behaviourOf(architecture)) },
    folder,
    architecture,
    tokenizer,
    chatTemplate: readChatTemplate(folder),
    stopIds: stopIdsOf(folder, tokenizer),
  };
}

/** What the weights do not show, yet changes a state. Heads keep the fingerprint, so its recipe must not change. */
function behaviourOf({ shape, normEpsilon, rotaryFrequencies = [] }: Architecture): string {
  return [shape.heads, normEpsilon, ...rotaryFrequencies.map((turn) => turn.toPrecision(4))].join();
}

/** For a model that runs elsewhere: no weights are needed or fetched, and the fingerprint covers the config only. */
export function describeModel(source: string, reporter: Reporter): Promise<ModelDescription> {
  return describe(source, "description", reporter);
}

/** `source` is a folder or a hub name. */
export async function openCheckpoint(source: string, reporter: Reporter): Promise<Checkpoint> {
  const model = await describe(source, "weights", reporter);
  const weights = new Weights(model.folder, source);
  const identity = {
    ...model.identity,
    fingerprint: fingerprint(weights.fingerprint(), behaviourOf(model.architecture)),
  };
  return { ...model, identity, weights };
}
