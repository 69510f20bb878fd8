import { createHash } from "node:crypto";
import { z } from "zod";
import { UserError } from "../common/errors";
import {
  encodeSafetensors,
  openSafetensors,
  readBytes,
  type Safetensors,
  type StoredTensor,
  type Values,
} from "../model/tensor/safetensors";
import { bytesOf, type Tensor } from "../model/tensor/tensor";

/** The safetensors metadata key that makes a file ours. It holds JSON. */
export const METADATA_KEY = "merci";
/** Files of the first release have none. */
const CHECKSUM_KEY = "merci_sha256";

export type Tensors = Record<string, Tensor<Values>>;

/** Of the JSON, and then of each tensor's name and bytes, in the order of the names. */
function checksumOf(json: string, names: Iterable<string>, bytesNamed: (name: string) => Uint8Array): string {
  const hash = createHash("sha256").update(json);
  for (const name of [...names].sort()) hash.update(name).update(bytesNamed(name));
  return hash.digest("hex");
}

export function encodeOwnFile(tensors: Tensors, metadata: object): Uint8Array[] {
  const json = JSON.stringify(metadata);
  const checksum = checksumOf(json, Object.keys(tensors), (name) => bytesOf(tensors[name]!.data));
  return encodeSafetensors(tensors, { [METADATA_KEY]: json, [CHECKSUM_KEY]: checksum });
}

/** A head of ours, or one of the files beside it. */
export class OwnFile {
  private readonly file: Safetensors;

  constructor(
    readonly path: string,
    private readonly kind: "head" | "sums" | "visits",
  ) {
    const { metadata, tensors } = (this.file = openSafetensors(path));
    const bytesNamed = (name: string): Uint8Array => readBytes(tensors.get(name)!);
    const checksum = metadata[CHECKSUM_KEY];
    if (checksum !== undefined && checksum !== checksumOf(metadata[METADATA_KEY] ?? "", tensors.keys(), bytesNamed)) {
      throw this.damage("its content does not match its checksum");
    }
  }

  damage(cause: string): UserError {
    return new UserError(`${this.path} is damaged: ${cause}. Restore the file, or fit the head again.`);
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

  /** One text of the metadata, for a file that may have no version. */
  noted(key: string): string | undefined {
    try {
      return z.string().parse((JSON.parse(this.file.metadata[METADATA_KEY]!) as Record<string, unknown>)[key]);
    } catch {
      return undefined;
    }
  }

  tensor(name: string, ...shape: (number | "any")[]): StoredTensor {
    const tensor = this.file.tensors.get(name);
    if (tensor?.shape.length === shape.length && shape.every((size, i) => size === "any" || size === tensor.shape[i])) {
      return tensor;
    }
    throw new UserError(`The tensor ${name} of ${this.path} is missing or has the wrong shape. Fit the head again.`);
  }

  /** A tensor of bytes that holds JSON. */
  json<Schema extends z.ZodType>(name: string, schema: Schema): z.output<Schema> {
    const text = readBytes(this.tensor(name, "any")).toString();
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      throw this.damage(`its ${name} cannot be read`);
    }
  }

  fingerprints(name: string): Set<string> {
    const hex = readBytes(this.tensor(name, "any", FINGERPRINT_BYTES)).toString("hex");
    return new Set(hex.match(/.{16}/g));
  }
}

const stagesSchema = z.object({ stages: z.array(z.object({ fingerprint: z.string() })) });

/** The fingerprints of a head's stages, without reading its numbers. None for any other file. */
export function stagesIn(path: string): string[] {
  try {
    const { stages } = stagesSchema.parse(JSON.parse(openSafetensors(path).metadata[METADATA_KEY]!));
    return stages.map(({ fingerprint }) => fingerprint);
  } catch {
    return [];
  }
}

const FINGERPRINT_BYTES = 8;

export function jsonTensor(value: unknown): Tensor<Uint8Array> {
  const data = Buffer.from(JSON.stringify(value));
  return { data, dims: [data.length] };
}

export function fingerprintsTensor(fingerprints: ReadonlySet<string>): Tensor<Uint8Array> {
  return { data: Buffer.from([...fingerprints].join(""), "hex"), dims: [fingerprints.size, FINGERPRINT_BYTES] };
}
