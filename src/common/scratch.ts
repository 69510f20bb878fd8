import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserError } from "./errors";

export interface Extent {
  offset: number;
  length: number;
}

export function readExtent(descriptor: number, { offset, length }: Extent): Buffer {
  const bytes = Buffer.allocUnsafeSlow(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
}

/** What would not fit in memory. The file has no name once it is open, so not even a killed process leaves it behind. */
export class ScratchFile {
  private descriptor: number;
  size = 0;

  constructor() {
    const path = join(tmpdir(), `merci-lens-${randomUUID()}`);
    this.descriptor = openSync(path, "ax+", 0o600);
    rmSync(path);
  }

  add(content: string | Uint8Array): Extent {
    const extent = { offset: this.size, length: Buffer.byteLength(content) };
    try {
      writeFileSync(this.descriptor, content);
    } catch (error) {
      if (!["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      throw new UserError(`The temporary folder, ${tmpdir()}, is full. Free some space, or point TMPDIR elsewhere.`);
    }
    this.size += extent.length;
    return extent;
  }

  read(extent: Extent): Buffer {
    return readExtent(this.descriptor, extent);
  }

  close(): void {
    closeSync(this.descriptor);
    // A late write must fail, and not reach another file that has been given the same number.
    this.descriptor = -1;
  }
}
