import type { z } from "zod";
import { UserError } from "../common/errors";
import { writeAtomically } from "../common/files";
import { encodeSafetensors, openSafetensors, type Safetensors, type StoredTensor } from "../tensor/safetensors";
import type { Tensor } from "../tensor/tensor";

/** The safetensors metadata key that makes a file ours. It holds JSON. */
export const METADATA_KEY = "merci";

export type Tensors = Record<string, Tensor<Float32Array | Uint8Array>>;

export function encodeOwnFile(tensors: Tensors, metadata: object): Uint8Array[] {
  return encodeSafetensors(tensors, { [METADATA_KEY]: JSON.stringify(metadata) });
}

export function writeOwnFile(path: string, tensors: Tensors, metadata: object): Promise<void> {
  return writeAtomically(path, encodeOwnFile(tensors, metadata));
}

/** A head of ours, or one of the files beside it. */
export class OwnFile {
  private readonly file: Safetensors;

  constructor(
    private readonly path: string,
    private readonly kind: "head" | "sums" | "visits",
  ) {
    this.file = openSafetensors(path);
  }

  metadata<Schema extends z.ZodType>(schema: Schema, newest: number): z.output<Schema> {
    try {
      const metadata = JSON.parse(this.file.metadata[METADATA_KEY]!) as { version: number };
      if (metadata.version <= newest) return schema.parse(metadata);
      if (metadata.version > newest) {
        throw new UserError(
          `${this.path} has ${this.kind} format ${metadata.version}, and this release reads up to ${newest}. Update Merci Lens.`,
        );
      }
    } catch (error) {
      if (error instanceof UserError) throw error;
    }
    throw new UserError(`The metadata of ${this.path} is damaged. Fit the head again.`);
  }

  tensor(name: string, ...shape: (number | "any")[]): StoredTensor {
    const tensor = this.file.tensors.get(name);
    if (tensor?.shape.length === shape.length && shape.every((size, i) => size === "any" || size === tensor.shape[i])) {
      return tensor;
    }
    throw new UserError(`The tensor ${name} of ${this.path} is missing or has the wrong shape. Fit the head again.`);
  }
}
