import { existsSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import { openSafetensors, readBytes, type StoredTensor } from "./safetensors";

export const WEIGHTS_FILE = "model.safetensors";
export const WEIGHTS_INDEX = "model.safetensors.index.json";

const OUTER_MODULE = /^(?:model|transformer)\./;
const LAYER_TENSOR = /^(?:layers|h)\./;
/** Buffers that older releases of transformers saved, and that follow from the config. */
const DERIVED_BUFFER = /\.(?:rotary_emb\.inv_freq|attn\.bias|attn\.masked_bias)$/;
const FINGERPRINT_BYTES = 16_384;

export function shardsOf(indexPath: string): string[] {
  const names = [...new Set(Object.values(readJsonFile(indexPath)["weight_map"] ?? {}))];
  if (names.length === 0 || !names.every((name) => typeof name === "string" && /^\w[\w.-]*$/.test(name))) {
    throw new UserError(`${indexPath} does not name the shards beside it in its weight_map. Restore the file.`);
  }
  return names as string[];
}

/** A checkpoint's tensors, by their names without the `model.` or `transformer.` that some files have. */
export class Weights {
  private readonly tensors = new Map<string, StoredTensor>();
  private readonly taken = new Set<string>();

  constructor(
    folder: string,
    private readonly checkpointName: string,
  ) {
    const files = existsSync(join(folder, WEIGHTS_FILE)) ? [WEIGHTS_FILE] : shardsOf(join(folder, WEIGHTS_INDEX));
    for (const file of files) {
      for (const [name, tensor] of openSafetensors(join(folder, file)).tensors) {
        this.tensors.set(name.replace(OUTER_MODULE, ""), tensor);
      }
    }
  }

  has(name: string): boolean {
    return this.tensors.has(name);
  }

  take(name: string, shape: readonly number[]): StoredTensor {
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

  /** The start of every tensor: quick at any size, and enough to tell one fine-tune from another. */
  fingerprint(): string {
    const names = [...this.tensors.keys()].sort();
    return fingerprint(...names.flatMap((name) => [name, readBytes(this.tensors.get(name)!, FINGERPRINT_BYTES)]));
  }
}
