import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fingerprint } from "../common/digest";
import { expectedFailure } from "../common/errors";
import { asItIsNow, type OpenedFile } from "../common/opened-file";
import { filesOf, readBytes } from "../model/tensor/safetensors";
import { ACTIVATIONS, type HeadChoice, type NetworkShape } from "./head";
import { externalDataOf, isOnnx } from "./imported/onnx-model";
import { stagesIn } from "./own-file";
import { headLeftBy, locateHead, type HeadSource } from "./source";
import { savedHeadsIn } from "./training-folder";

/** The files that a head's numbers lie in, as they are now. */
export function headFiles(source: HeadSource): OpenedFile[] {
  if ("tensors" in source) return filesOf(source.tensors.values());
  return [source.file, ...(isOnnx(source.file) ? externalDataOf(source.file) : [])].map(asItIsNow);
}

function contentOf(source: HeadSource): (string | Uint8Array)[] {
  if ("tensors" in source)
    return [...source.tensors.keys()].sort().flatMap((name) => [name, readBytes(source.tensors.get(name)!)]);
  return headFiles(source).map(({ file }) => readFileSync(file));
}

/** A state dict that is wired another way is another head. */
export function headFingerprint(source: HeadSource, { activation, layers = [] }: NetworkShape = {}): string {
  return fingerprint(...contentOf(source), activation ?? "", ...layers);
}

/** Where the head that a run records is likely to be. */
export function headsNear(run: readonly string[], head?: { name: string; after_step?: number | undefined }): string[] {
  const folders = run.flatMap((path) => [path, dirname(path)]);
  const saved = [...new Set([...folders, ...folders.map(dirname)])].flatMap(savedHeadsIn);
  return [
    ...run.map(headLeftBy),
    ...(head ? folders.map((folder) => join(folder, basename(head.name))) : []),
    ...saved.filter(({ step }) => step >= (head?.after_step ?? 0)).map(({ path }) => path),
  ];
}

/** Which of these paths, wired how, is the head that a run records. `hashed` spares a later search the reading. */
export function findHead(
  paths: readonly string[],
  wanted: { fingerprint?: string | undefined; layers?: string[] | undefined },
  hashed = new Map<string, string>(),
): HeadChoice | undefined {
  for (const head of paths.filter((path) => existsSync(path))) {
    try {
      const source = locateHead(head);
      if ("file" in source && stagesIn(source.file).includes(wanted.fingerprint!))
        return { head, stage: wanted.fingerprint };
      const wirings = [undefined, ...ACTIVATIONS].map((activation) => ({ activation, layers: wanted.layers }));
      const wiring = wirings.find((one) => {
        const key = JSON.stringify([head, one]);
        return (hashed.get(key) ?? hashed.set(key, headFingerprint(source, one)).get(key)) === wanted.fingerprint;
      });
      if (wiring) return { head, ...wiring };
    } catch (error) {
      if (expectedFailure(error) === null) throw error;
    }
  }
  return undefined;
}
