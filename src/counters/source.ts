import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { UserError } from "../common/errors";
import { isFolder } from "../common/files";
import type { StoredTensor } from "../model/tensor/safetensors";
import { Weights } from "../model/weights";

const HEAD_FILE = /(?:head|cfn).*\.(?:safetensors|pt|pth|bin|onnx)$/i;
const MAX_HEAD_BYTES = 1e9;

/** Where a head's numbers lie. `backbone` is the folder of a whole CFN checkpoint. */
export type HeadSource = { name: string; backbone?: string } & (
  { file: string } | { tensors: Map<string, StoredTensor> }
);

function fileSource(file: string): HeadSource {
  if (statSync(file).size > MAX_HEAD_BYTES) {
    throw new UserError(`${file} is over 1 GB, too large for a head. For a whole CFN checkpoint, name its folder.`);
  }
  return { name: basename(file), file };
}

/** Where a scoring that counts as it goes leaves its count. */
export function headLeftBy(run: string): string {
  return `${run}.head.safetensors`;
}

export function locateHead(path: string): HeadSource {
  if (!isFolder(path)) return fileSource(path);
  if (!existsSync(join(path, "config.json"))) {
    throw new UserError(`${path} is a folder with no config.json. Name a head's file, or a whole CFN checkpoint.`);
  }
  const backbone = resolve(path);
  const files = readdirSync(path).filter((name) => HEAD_FILE.test(name));
  if (files.length > 1) throw new UserError(`${path} holds several heads (${files.join(", ")}). Name one of them.`);
  const hasWeights = readdirSync(path).some((name) => /^model\.safetensors(?:\.index\.json)?$/.test(name));
  const tensors = hasWeights ? new Weights(path, path).extras() : new Map<string, StoredTensor>();
  if (files[0] && tensors.size > 0) {
    throw new UserError(
      `${path} holds both ${files[0]} and a head among its weights (${[...tensors.keys()][0]}). ` +
        `Name that file, or move it away to use the other.`,
    );
  }
  if (files[0]) return { ...fileSource(join(path, files[0])), backbone };
  if (tensors.size > 0) return { name: basename(backbone), tensors, backbone };
  throw new UserError(
    `${path} holds no head: its safetensors have only the language model, and no file's name has "head" or "cfn" in it.`,
  );
}
