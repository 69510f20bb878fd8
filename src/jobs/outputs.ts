/** No job writes or removes a file that it reads, be that its output or a file beside the output. */
import { prepareOutput, refuseIfInput, writeTogether, type Content, type WritesFile } from "../common/files";
import type { OpenHead } from "../counters/open";
import { SIDE_FILES } from "../counters/registry";
import type { ModelDescription } from "../model/description";

export class Outputs {
  private readonly written: string[] = [];
  readonly read: string[] = [];

  constructor({ out, force = false }: WritesFile, beside: readonly string[], inputs: readonly string[]) {
    this.spare(inputs);
    this.claim([out, ...beside]);
    prepareOutput(out, inputs, force);
  }

  claim(paths: readonly string[]): void {
    this.written.push(...paths);
    this.spare([]);
  }

  spare(paths: readonly string[]): void {
    this.read.push(...paths);
    for (const path of this.written) refuseIfInput(path, this.read);
  }

  spareModel({ files, settingsFiles }: Pick<ModelDescription, "files" | "settingsFiles">): void {
    this.spare([...files.map(({ file }) => file), ...settingsFiles]);
  }

  spareHead({ files }: OpenHead): void {
    this.spare(files.flatMap(({ file }) => [file, ...sideFilesOf(file)]));
  }
}

export function sideFilesOf(head: string): string[] {
  return SIDE_FILES.map((suffix) => head + suffix);
}

/** The files that a fourier head left beside that path go with it. */
export function writeHead(path: string, head: Content): Promise<void> {
  return writeTogether([...sideFilesOf(path).map((stale): [string, null] => [stale, null]), [path, head]]);
}
