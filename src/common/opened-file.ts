import { statSync, type BigIntStats } from "node:fs";
import { UserError } from "./errors";

/** A file as it was when a job first read it. A trainer may save over it while the job runs. */
export interface OpenedFile {
  file: string;
  stamp: string;
}

export function stampOf(stats: BigIntStats | undefined): string {
  return stats ? [stats.ino, stats.size, stats.mtimeNs].join() : "gone";
}

const statsOf = (file: string): BigIntStats | undefined => statSync(file, { bigint: true, throwIfNoEntry: false });

export function asItIsNow(file: string): OpenedFile {
  return { file, stamp: stampOf(statsOf(file)) };
}

/** Call this after reading: it vouches for all that was read since the file was opened. */
export function refuseIfChanged({ file, stamp }: OpenedFile, stats = statsOf(file)): void {
  if (stampOf(stats) === stamp) return;
  throw new UserError(
    `${file} was ${stats ? "replaced" : "removed"} while it was in use, so going on would mix two versions of it. ` +
      "Try again, with a copy that nothing writes to.",
  );
}
