import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import type { OpenedFile } from "../common/opened-file";
import type { Reporter } from "../common/reporter";
import type { Architecture } from "./architectures/architecture";
import { architectureOf, outlineOf } from "./architectures";
import { readChatTemplate, type ChatTemplate } from "./chat-template";
import type { Model } from "./forward/stage";
import { findLayout, type Layout } from "./layouts";
import { readAdapter } from "./lora";
import { exportFiles, exportFingerprint } from "./onnx-export";
import { readSpecialTokens, Tokenizer } from "./tokenizer";
import { openActor } from "./verl-actor";
import { Weights } from "./weights";

const SETTINGS_FILE = /^(?:(?:\w+_)?config|tokenizer|special_tokens_map|chat_template|.+\.index)\.(?:json|jinja)$/;

/** What a transformers folder says about its model, apart from the weights. */
export interface ModelDescription {
  /** `name` is a hub name or an absolute path: either opens it again from anywhere. */
  identity: { name: string; fingerprint: string };
  architecture: Architecture;
  /** The most tokens that it is given at once: the config's figure, unless the user or a server names another. */
  context: number;
  /** Why that cannot be raised. */
  contextIsFixed?: string | undefined;
  tokenizer: Tokenizer;
  chatTemplate: ChatTemplate | null;
  stopIds: Set<number>;
  /** The files that its weights lie in. */
  files: OpenedFile[];
  /** Its other files: configs and the tokenizer. */
  settingsFiles: string[];
}

/** Opening one reads no weights into memory. */
export interface Checkpoint extends ModelDescription, Model {
  /** Where its own weights lie, which for an adapter are not the base's. */
  folder: string;
}

function stopIdsOf({ folder, tokenizerFolder }: Layout, tokenizer: Tokenizer): Set<number> {
  const configured = [...new Set([folder, tokenizerFolder])]
    .flatMap((place) => ["config.json", "generation_config.json"].map((name) => join(place, name)))
    .filter(existsSync)
    .flatMap((path) => readJsonFile(path)["eos_token_id"]);
  const endToken = readSpecialTokens(tokenizerFolder)["eos_token"];
  return new Set([...configured, endToken && tokenizer.idOf(endToken)].filter((id) => typeof id === "number"));
}

/** What the weights do not show, yet changes a state. Heads keep the fingerprint, so its recipe must not change. */
function behaviourOf(architecture: Architecture): string {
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
  layout: Layout,
  architecture: Architecture,
  contents: string,
  files: OpenedFile[] = [],
): ModelDescription {
  if (!existsSync(join(layout.tokenizerFolder, "tokenizer.json"))) {
    throw new UserError(`${source} has no tokenizer.json. Copy it there from the base model.`);
  }
  const tokenizer = new Tokenizer(layout.tokenizerFolder);
  return {
    identity: { name: layout.name, fingerprint: fingerprint(contents, behaviourOf(architecture)) },
    architecture,
    context: architecture.shape.context,
    contextIsFixed: architecture.positionEmbedding && "it has learned no positions beyond those",
    tokenizer,
    chatTemplate: readChatTemplate(layout.tokenizerFolder),
    stopIds: stopIdsOf(layout, tokenizer),
    files,
    settingsFiles: [layout.folder, layout.tokenizerFolder, layout.adapter?.folder ?? layout.folder].flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => SETTINGS_FILE.test(name))
        .map((name) => join(folder, name)),
    ),
  };
}

/** For a model that runs elsewhere: no weights are needed or fetched, and the fingerprint covers the config only. */
export async function describeModel(source: string, reporter: Reporter): Promise<ModelDescription> {
  const layout = await findLayout(source, "description", reporter);
  const architecture = outlineOf(readJsonFile(join(layout.folder, "config.json")), source);
  return describe(source, layout, architecture, JSON.stringify(architecture.shape));
}

/** `source` is a folder, an ONNX file or a hub name. */
export async function openCheckpoint(source: string, reporter: Reporter): Promise<Checkpoint> {
  const layout = await findLayout(source, "weights", reporter);
  const { folder, shardFolder, onnxFile } = layout;
  const config = readJsonFile(join(folder, "config.json"));
  if (onnxFile) {
    const files = exportFiles(onnxFile);
    const description = describe(source, layout, outlineOf(config, source), exportFingerprint(files), files);
    const contextIsFixed = "an ONNX export has its positions built in";
    return { ...description, contextIsFixed, folder, weights: new Weights(null, source), onnxFile };
  }
  const actor = shardFolder ? await openActor(shardFolder, architectureOf(config, source).tiedEmbeddings) : undefined;
  if (actor?.adapter && layout.adapter) {
    throw new UserError(`${shardFolder}, the base of ${source}, has an adapter of its own. Name a base that has none.`);
  }
  const adapter = layout.adapter ? readAdapter(layout.adapter.folder, layout.adapter.config) : actor?.adapter;
  // An adapter that was trained with added tokens brings larger embeddings.
  const embedding = [...(adapter?.replacements ?? [])].find(([name]) => /\b(?:embed_tokens|wte)\.weight$/.test(name));
  const architecture = architectureOf({ ...config, ...(embedding && { vocab_size: embedding[1].shape[0] }) }, source);
  const weights = new Weights(actor?.tensors ?? folder, source);
  if (adapter) weights.adapt(adapter, architecture.tiedEmbeddings ? architecture.tokenEmbedding : null);
  const description = describe(
    source,
    layout,
    architecture,
    weights.fingerprint(architecture.knownByTensors),
    weights.files(),
  );
  return { ...description, folder: layout.adapter?.folder ?? folder, weights };
}
