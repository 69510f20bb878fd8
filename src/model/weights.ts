import { existsSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import type { OpenedFile } from "../common/opened-file";
import { unfused } from "./fused-experts";
import type { Adapter, Update } from "./lora";
import { filesOf, openSafetensors, type StoredTensor } from "./tensor/safetensors";
import { sizeOf } from "./tensor/tensor";
import { partsOf, readStart, type Weight } from "./tensor/weight";

export const WEIGHTS_FILE = "model.safetensors";
export const WEIGHTS_INDEX = "model.safetensors.index.json";
export const OUTPUT_MATRIX = "lm_head.weight";

const USUAL_PREFIXES = ["", "model.", "transformer."];
const OUTER_MODULE = /^(?:model|transformer)\./;
/** In an adapter's names. A model that also reads images has its language model one or two levels down. */
const BEFORE_BACKBONE = /^(?:(?:model|transformer|language_model)\.)+/;
const IMAGE_MODULE = /^(?:vision_tower|multi_modal_projector)\./;
export const TOKEN_EMBEDDING = /^((?:.+\.)?)(?:embed_tokens|wte)\.weight$/;
const BACKBONE_TENSOR = /^(?:embed_tokens|layers|norm|rotary_emb|wte|wpe|h|ln_f)\./;
const LAYER_TENSOR = /^(?:layers|h)\./;
/** Buffers that older releases of transformers saved, and that follow from the config. */
const DERIVED_BUFFER = /\.(?:rotary_emb\.inv_freq|attn\.bias|attn\.masked_bias)$/;
export const FINGERPRINT_BYTES = 16_384;

/** A linear layer's weight. It is [outputs, inputs], unless it is stored `transposed`. */
export interface Matrix {
  stored: Weight;
  transposed: boolean;
  update: Update | undefined;
}

export function hasWeights(folder: string): boolean {
  return [WEIGHTS_FILE, WEIGHTS_INDEX].some((name) => existsSync(join(folder, name)));
}

export function shardsOf(indexPath: string): string[] {
  const names = [...new Set(Object.values(readJsonFile(indexPath)["weight_map"] ?? {}))];
  if (names.length === 0 || !names.every((name) => typeof name === "string" && /^\w[\w.-]*$/.test(name))) {
    throw new UserError(`${indexPath} does not name the shards beside it in its weight_map. Restore the file.`);
  }
  return names as string[];
}

function tensorsIn(folder: string): Map<string, StoredTensor> {
  const files = existsSync(join(folder, WEIGHTS_FILE)) ? [WEIGHTS_FILE] : shardsOf(join(folder, WEIGHTS_INDEX));
  return new Map(files.flatMap((file) => [...openSafetensors(join(folder, file)).tensors]));
}

/** What stands before the backbone's own names: "model.", or more where a trainer wrapped the model. */
function backbonePrefix(names: readonly string[], checkpointName: string): string {
  const prefixes = names.flatMap((name) => TOKEN_EMBEDDING.exec(name)?.[1] ?? []);
  const usual = prefixes.find((prefix) => USUAL_PREFIXES.includes(prefix));
  if (usual === undefined && prefixes.length > 1) {
    throw new UserError(`${checkpointName} holds several models, under ${prefixes.join(" and ")} Save one by itself.`);
  }
  return usual ?? prefixes[0] ?? "model.";
}

/** A checkpoint's tensors, by their names within the backbone. */
export class Weights {
  private readonly tensors = new Map<string, Weight>();
  private readonly others = new Map<string, Weight>();
  private readonly updates = new Map<string, Update>();
  private readonly taken = new Set<string>();
  /** Under their own names, with what an adapter replaces. */
  private readonly stored: Map<string, Weight>;
  private readonly wrapped: boolean;

  /** `source` is a folder, or the tensors. */
  constructor(
    source: string | Map<string, Weight>,
    private readonly checkpointName: string,
  ) {
    const stored = typeof source === "string" ? tensorsIn(source) : source;
    const prefix = backbonePrefix([...stored.keys()], checkpointName);
    const outputNames = [OUTPUT_MATRIX, prefix + OUTPUT_MATRIX, prefix.replace(/[^.]+\.$/, "") + OUTPUT_MATRIX];
    this.stored = new Map(stored);
    this.wrapped = !USUAL_PREFIXES.includes(prefix);
    for (const [name, tensor] of stored) {
      const inner = name.startsWith(prefix) ? name.slice(prefix.length) : "";
      if (BACKBONE_TENSOR.test(inner)) unfused(inner, tensor).forEach((entry) => this.tensors.set(...entry));
      else if (outputNames.includes(name)) this.tensors.set(OUTPUT_MATRIX, tensor);
      else this.others.set(name, tensor);
    }
  }

  /** Lays a LoRA adapter over the weights. `tiedTo` is the embedding that stands in for a missing lm_head. */
  adapt({ updates, replacements }: Adapter, tiedTo: string | null): void {
    const embedding = tiedTo === null ? undefined : this.tensors.get(tiedTo);
    // PEFT trains a copy of a tied module, and leaves its twin as it was.
    if (embedding && !this.has(OUTPUT_MATRIX)) this.tensors.set(OUTPUT_MATRIX, embedding);
    for (const [name, tensor] of replacements) {
      const inner = name.replace(BEFORE_BACKBONE, "");
      this.stored.set(name, tensor);
      if (BACKBONE_TENSOR.test(inner) || inner === OUTPUT_MATRIX) this.tensors.set(inner, tensor);
      else this.others.set(name, tensor);
    }
    for (const [name, update] of updates) {
      const inner = name.replace(BEFORE_BACKBONE, "");
      if (IMAGE_MODULE.test(inner)) continue;
      if (!this.has(`${inner}.weight`)) {
        throw new UserError(`${this.checkpointName} adapts ${name}, which its base model lacks. Check the base model.`);
      }
      this.updates.set(inner, update);
    }
  }

  /** The tensors of neither the backbone nor lm_head, such as a CFN head's, under their stored names. */
  extras(): Map<string, StoredTensor> {
    return new Map([...this.others].filter((entry): entry is [string, StoredTensor] => !("parts" in entry[1])));
  }

  /** Every file that a tensor lies in, an adapter's included. */
  files(): OpenedFile[] {
    const updates = [...this.updates.values()].flatMap(({ up, down }) => [up, down]);
    return filesOf([...this.tensors.values(), ...this.others.values(), ...updates].flatMap(partsOf));
  }

  has(name: string): boolean {
    return this.tensors.has(name);
  }

  take(name: string, shape: readonly number[]): Weight {
    const tensor = this.tensors.get(name);
    if (!tensor) throw new UserError(`${this.checkpointName} has no tensor ${name}. Check that it was saved whole.`);
    if (tensor.shape.join() !== shape.join()) {
      throw new UserError(
        `${this.checkpointName}: ${name} is [${tensor.shape.join(", ")}], but config.json implies ` +
          `[${shape.join(", ")}]. Check that the config belongs to these weights.`,
      );
    }
    this.taken.add(name);
    return tensor;
  }

  matrix(module: string, inputs: number, outputs: number, layout?: "transposed"): Matrix {
    const stored = this.take(`${module}.weight`, layout ? [inputs, outputs] : [outputs, inputs]);
    const update = this.updates.get(module);
    if (update && (update.up.shape[0] !== outputs || update.down.shape[1] !== inputs)) {
      throw new UserError(`${this.checkpointName}: the adapter of ${module} does not fit it. Check the base model.`);
    }
    return { stored, transposed: layout !== undefined, update };
  }

  /** How many weights the layers have. The embeddings are never in memory. */
  layerParameters(): number {
    return [...this.tensors].reduce(
      (count, [name, { shape }]) => count + (LAYER_TENSOR.test(name) ? sizeOf(shape) : 0),
      0,
    );
  }

  /** A layer's tensor that the graph did not use means that the graph is not this model. */
  refuseUnused(): void {
    const unused = [...this.tensors.keys()].find(
      (name) => LAYER_TENSOR.test(name) && !DERIVED_BUFFER.test(name) && !this.taken.has(name),
    );
    if (unused) {
      throw new UserError(
        `${this.checkpointName} has a tensor that its config.json does not account for: ${unused}. ` +
          "Running without it would give wrong numbers.",
      );
    }
  }

  /**
   * The start of every tensor: quick at any size, and enough to tell one fine-tune from another. `asStored` takes the
   * tensors as the trainer's fingerprints.py does, whatever part of the model they belong to.
   */
  fingerprint(asStored = false): string {
    const shortened = (tensors: Map<string, Weight>): [string, Weight][] =>
      [...tensors].map(([name, tensor]) => [name.replace(OUTER_MODULE, ""), tensor]);
    // Heads hold fingerprints that cover the extras of a model that is not wrapped.
    const extras = this.wrapped ? [] : shortened(this.others);
    const all = new Map(asStored ? shortened(this.stored) : [...extras, ...this.tensors]);
    const start = (tensor: Weight): Buffer => readStart(tensor, FINGERPRINT_BYTES);
    return fingerprint(
      ...[...all.keys()].sort().flatMap((name) => [name, start(all.get(name)!)]),
      ...[...this.updates.keys()].sort().flatMap((name) => {
        const { up, down, scale } = this.updates.get(name)!;
        return [`${name} × ${scale}`, start(up), start(down)];
      }),
    );
  }
}
