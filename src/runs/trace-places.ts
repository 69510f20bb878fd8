import { ScratchFile } from "../common/scratch";
import type { Trace } from "../traces/trace";
import type { LinesInPlace } from "./scan/lines-in-place";

/** Where each of a run's traces lies: in the user's own file, or else in a temporary copy. */
export class TracePlaces {
  private readonly copies = new ScratchFile();
  private readonly files: (LinesInPlace | null)[] = [];
  private readonly offsets: number[] = [];
  private readonly lengths: number[] = [];
  bytes = 0;
  hasCopies = false;

  get size(): number {
    return this.files.length;
  }

  addInPlace(file: LinesInPlace, offsets: readonly number[], lengths: readonly number[]): void {
    for (let at = 0; at < offsets.length; at++) this.set(this.size, file, offsets[at]!, lengths[at]!);
  }

  putCopy(index: number, trace: Trace): void {
    const { offset, length } = this.copies.add(JSON.stringify(trace));
    this.hasCopies = true;
    this.set(index, null, offset, length);
  }

  private set(index: number, file: LinesInPlace | null, offset: number, length: number): void {
    this.bytes += length - (index < this.size ? this.lengths[index]! : 0);
    this.files[index] = file;
    this.offsets[index] = offset;
    this.lengths[index] = length;
  }

  bytesAt(index: number): number {
    return this.lengths[index]!;
  }

  read(index: number, group: string): Trace {
    const extent = { offset: this.offsets[index]!, length: this.lengths[index]! };
    return this.files[index]?.read(extent, group) ?? (JSON.parse(this.copies.read(extent).toString()) as Trace);
  }

  close(): void {
    this.copies.close();
  }
}
