import { closeSync, openSync } from "node:fs";
import { readExtent, type Extent } from "../../common/scratch";
import { traceOfLine, type FileOptions, type ImportedTrace } from "../../rollouts/files/file-import";
import { RecordLayout } from "../../rollouts/formats/record-layout";
import { InputChanged, Snapshot } from "../../rollouts/files/snapshot";

/** Reads traces from where they lie in the user's file, for as long as that is the file that was scanned. */
export class LinesInPlace {
  /** The name of the format that the scan found. */
  format = "";
  /** When it was last written before the scan. */
  readonly time: number;
  private snapshot: Snapshot;
  private layout: RecordLayout | undefined;

  constructor(
    readonly path: string,
    readonly options: FileOptions,
  ) {
    this.snapshot = new Snapshot(path);
    this.time = this.snapshot.time;
  }

  get isAsFirstSeen(): boolean {
    return !this.hasGrown && this.snapshot.change() === "none";
  }

  private hasGrown = false;

  refuseIfChanged(): void {
    const change = this.snapshot.change();
    if (change === "grown") [this.snapshot, this.hasGrown] = [new Snapshot(this.path), true];
    else if (change !== "none") throw new InputChanged(`${this.path} has ${change} since it was read. Open it again.`);
  }

  read(extent: Extent, group: string): ImportedTrace {
    this.layout ??= RecordLayout.candidates(this.options).find(({ format }) => format.name === this.format)!;
    const trace = traceOfLine(this.lineAt(extent), this.layout, { path: this.path, step: this.options.step }, group);
    return { trace, place: `${this.path}, byte ${extent.offset}` };
  }

  private lineAt(extent: Extent): string {
    let descriptor: number | undefined;
    try {
      return readExtent((descriptor = openSync(this.path, "r")), extent).toString();
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
      // Afterwards, so that it vouches for what was read.
      this.refuseIfChanged();
    }
  }
}
