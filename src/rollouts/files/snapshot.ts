import { createHash } from "node:crypto";
import { statSync, type Stats } from "node:fs";
import { UserError } from "../../common/errors";
import { readBytes } from "../../common/torch/bytes";

/** Traces that were already given are no longer what the files hold. Start again with a new Importer. */
export class InputChanged extends UserError {}

const SAMPLES = 16;
const SAMPLE_BYTES = 4096;

/** Of pieces spread over the first `size` bytes, both ends among them: whatever moves a byte changes it. */
function sampleDigest(path: string, size: number): string {
  const hash = createHash("sha1");
  if (size <= SAMPLES * SAMPLE_BYTES) return hash.update(readBytes(path, 0, size)).digest("hex");
  for (let index = 0; index < SAMPLES; index++) {
    hash.update(readBytes(path, Math.round((index * (size - SAMPLE_BYTES)) / (SAMPLES - 1)), SAMPLE_BYTES));
  }
  return hash.digest("hex");
}

/** How a file stood when it was last read. */
export class Snapshot {
  private readonly stats: Stats;
  private readonly digest: string;

  constructor(private readonly path: string) {
    this.stats = statSync(path);
    this.digest = this.stats.isFile() ? sampleDigest(path, this.stats.size) : "";
  }

  get time(): number {
    return this.stats.mtimeMs;
  }

  /** One `stat`, unless the file has grown. */
  change(): "none" | "grown" | "gone" | "shrunk" | "been rewritten" {
    const now = statSync(this.path, { throwIfNoEntry: false });
    const { size, mtimeMs, ino } = this.stats;
    if (!now) return "gone";
    if (!now.isFile() || (now.size === size && now.mtimeMs === mtimeMs)) return "none";
    if (now.size < size) return "shrunk";
    return now.size > size && now.ino === ino && sampleDigest(this.path, size) === this.digest
      ? "grown"
      : "been rewritten";
  }
}
