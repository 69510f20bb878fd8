import { existsSync, readFileSync } from "node:fs";
import { fingerprint } from "../common/digest";
import { isFolder } from "../common/files";
import { ACTIVATIONS, type Activation } from "./head";

export interface HeadChoice {
  head: string;
  activation?: Activation | undefined;
}

/** A state dict with another activation is another head. */
export function headFingerprint({ head, activation }: HeadChoice): string {
  return fingerprint(readFileSync(head), activation ?? "");
}

/** Which of these files, with which activation, is the head that a run records. */
export function findHead(paths: readonly string[], wanted: string): HeadChoice | undefined {
  return paths
    .filter((path) => existsSync(path) && !isFolder(path))
    .flatMap((head) => [undefined, ...ACTIVATIONS].map((activation) => ({ head, activation })))
    .find((choice) => headFingerprint(choice) === wanted);
}
