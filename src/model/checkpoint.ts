import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import type { OpenedFile } from "../common/opened-file";
import type { Reporter } from "../common/reporter";
import type { Architecture } from "./architectures/architecture";
import { architectureOf, architectureOrSizesOf } from "./architectures";
import { readChatTemplate } from "./chat-template";
import type { Model } from "./forward/model";
import { findCheckpoint, type CheckpointFolders } from "./checkpoint-folders";
import { readAdapter } from "./lora";
import { exportFiles, exportFingerprint } from "./onnx-export";
import { readSpecialTokens, Tokenizer } from "./tokenizer";
import { openActor } from "./verl-actor";
import { Weights } from "./weights";
import type { Sizes } from "./architectures/structure";
import type { ModelDescription } from "./description";

const SETTINGS_FILE = /^(?:(?:\w+_)?config|tokenizer|special_tokens_map|chat_template|.+\.index)\.(?:json|jinja)$/;

/** Opening one reads no weights into memory. */
export interface Checkpoint extends ModelDescription, Omit<Model, "tokenizer"> {
  /** Where its own weights lie, which for an adapter are not the base's. */
  folder: string;
}

/** It has its own graph, and keeps its weights to itself. */
export interface OnnxExport extends ModelDescription {
  onnxFile: string;
}

function stopIdsOf({ folder, tokenizerFolder }: CheckpointFolders, tokenizer: Tokenizer): Set<number> {
  const configured = [...new Set([folder, tokenizerFolder])]
    .flatMap((place) => ["config.json", "generation_config.json"].map((name) => join(place, name)))
    .filter(existsSync)
    .flatMap((path) => readJsonFile(path)["eos_token_id"]);
  const endToken = readSpecialTokens(tokenizerFolder)["eos_token"];
  return new Set([...configured, endToken && tokenizer.idOf(endToken)].filter((id) => typeof id === "number"));
}

/** What the weights do not show, yet changes a state. Heads keep the fingerprint, so its recipe must not change. */
function behaviourOf(architecture: Architecture | Sizes): string {
  if (!("shape" in architecture)) return "0,0";
  if (architecture.knownByTensors) return "";
  const { shape, normEpsilon, rotaryFrequencies = [], rotaryScale, window } = architecture;
  return [
    shape.heads,
    normEpsilon,
    ...rotaryFrequencies.map((turn) => turn.toPrecision(4)),
    ...(rotaryScale ? [`scale ${rotaryScale.toPrecision(4)}`] : []),
    ...(window ? [`window ${window.size} in ${window.layers.join()}`] : []),
  ].join();
}

/** `contents` is the fingerprint of the weights, or of what is known in their place. */
function describe(
  source: string,
  found: CheckpointFolders,
  architecture: Architecture | Sizes,
  contents: string,
  files: OpenedFile[] = [],
): ModelDescription {
  if (!existsSync(join(found.tokenizerFolder, "tokenizer.json"))) {
    throw new UserError(`${source} has no tokenizer.json. Copy it there from the base model.`);
  }
  const tokenizer = new Tokenizer(found.tokenizerFolder);
  const [sizes, learnsPositions] =
    "shape" in architecture ? [architecture.shape, architecture.positionEmbedding] : [architecture, undefined];
  return {
    identity: { name: found.name, fingerprint: fingerprint(contents, behaviourOf(architecture)) },
    sizes,
    context: sizes.context,
    contextIsFixed: learnsPositions && "it has learned no positions beyond those",
    tokenizer,
    chatTemplate: readChatTemplate(found.tokenizerFolder),
    stopIds: stopIdsOf(found, tokenizer),
    files,
    settingsFiles: [found.folder, found.tokenizerFolder, found.adapter?.folder ?? found.folder].flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => SETTINGS_FILE.test(name))
        .map((name) => join(folder, name)),
    ),
  };
}

/** For a model that runs elsewhere: no weights are needed or fetched, and the fingerprint covers the config only. */
export async function describeModel(source: string, reporter: Reporter): Promise<ModelDescription> {
  const found = await findCheckpoint(source, "description", reporter);
  const architecture = architectureOrSizesOf(readJsonFile(join(found.folder, "config.json")), source);
  // The zeros are part of the fingerprints that heads hold.
  const shape =
    "shape" in architecture ? architecture.shape : { ...architecture, layers: 0, heads: 0, kvHeads: 0, headSize: 0 };
  return describe(source, found, architecture, JSON.stringify(shape));
}

/** `source` is a folder, an ONNX file or a hub name. */
export async function openModel(source: string, reporter: Reporter): Promise<Checkpoint | OnnxExport> {
  const found = await findCheckpoint(source, "weights", reporter);
  const { folder, shardFolder, onnxFile } = found;
  const config = readJsonFile(join(folder, "config.json"));
  if (onnxFile) {
    const files = exportFiles(onnxFile);
    const description = describe(source, found, architectureOrSizesOf(config, source), exportFingerprint(files), files);
    const contextIsFixed = "an ONNX export has its positions built in";
    return { ...description, contextIsFixed, onnxFile };
  }
  const actor = shardFolder ? await openActor(shardFolder, architectureOf(config, source).tiedEmbeddings) : undefined;
  if (actor?.adapter && found.adapter) {
    throw new UserError(`${shardFolder}, the base of ${source}, has an adapter of its own. Name a base that has none.`);
  }
  const adapter = found.adapter ? readAdapter(found.adapter.folder, found.adapter.config) : actor?.adapter;
  // An adapter that was trained with added tokens brings larger embeddings.
  const embedding = [...(adapter?.replacements ?? [])].find(([name]) => /\b(?:embed_tokens|wte)\.weight$/.test(name));
  const architecture = architectureOf({ ...config, ...(embedding && { vocab_size: embedding[1].shape[0] }) }, source);
  const weights = new Weights(actor?.tensors ?? folder, source);
  if (adapter) weights.adapt(adapter, architecture.tiedEmbeddings ? architecture.tokenEmbedding : null);
  const description = describe(
    source,
    found,
    architecture,
    weights.fingerprint(architecture.knownByTensors),
    weights.files(),
  );
  return { ...description, folder: found.adapter?.folder ?? folder, architecture, weights };
}

/** For the work that needs the weights themselves. */
export async function openCheckpoint(source: string, reporter: Reporter): Promise<Checkpoint> {
  const model = await openModel(source, reporter);
  if (!("onnxFile" in model)) return model;
  throw new UserError(
    `${model.onnxFile} is an ONNX export, which can only score whole files. For sampling, log-probabilities and ` +
      "edited traces, name the safetensors checkpoint.",
  );
}
