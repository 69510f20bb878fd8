/**
 * A temporary file's name says which process made it. If that process is killed outright, whoever next writes in the
 * same folder can therefore tell the file from one that is still being written, and removes it.
 */
import { createHash, randomUUID } from "node:crypto";
import { readdirSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { isRunning } from "./processes";

const HOST = createHash("sha256").update(hostname()).digest("hex").slice(0, 8);
const ENDING = /\.([0-9a-f]{8})-(\d+)-[0-9a-f]{8}\.tmp$/;
/** Another machine's process cannot be asked whether it lives, and a process id may have been given out again. */
const ABANDONED_AFTER_MS = 24 * 3600_000;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const inUse = new Set<string>();

const remove = (path: string): void => rmSync(path, { recursive: true, force: true });

export const temporaryPathFor = (path: string): string =>
  `${path}.${HOST}-${process.pid}-${randomUUID().slice(0, 8)}.tmp`;

/** Whatever cannot be listed or removed, such as another user's file, is left. */
export function sweepTemporaries(folder: string): void {
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch {
      // Tidying must not fail the write that it comes before.
    }
  };
  const sweep = (path: string): void => {
    const [, host, pid] = ENDING.exec(path) ?? [];
    if (host === undefined) return;
    const isOrphan = host === HOST && !isRunning(Number(pid));
    if (isOrphan || Date.now() - statSync(path).mtimeMs > ABANDONED_AFTER_MS) remove(path);
  };
  attempt(() => readdirSync(folder).forEach((name) => attempt(() => sweep(join(folder, name)))));
}

/** Where something else listens for the signal, the process goes on, and its temporary files are removed as usual. */
function endOn(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  inUse.forEach(remove);
  process.off(signal, endOn);
  process.kill(process.pid, signal);
}

/** Lends a temporary path beside each of these, for a file or a folder, and removes whatever `use` leaves there. */
export async function withTemporaries<Result>(
  paths: readonly string[],
  use: (temporaries: string[]) => Promise<Result>,
): Promise<Result> {
  new Set(paths.map(dirname)).forEach(sweepTemporaries);
  const temporaries = paths.map(temporaryPathFor);
  for (const signal of SIGNALS) process.off(signal, endOn).prependListener(signal, endOn);
  for (const path of temporaries) inUse.add(path);
  try {
    return await use(temporaries);
  } finally {
    for (const path of temporaries) inUse.delete(path);
    if (inUse.size === 0) for (const signal of SIGNALS) process.off(signal, endOn);
    temporaries.forEach(remove);
  }
}
