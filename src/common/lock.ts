import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { UserError } from "./errors";
import { sameFile } from "./files";
import { isRunning } from "./processes";

const HEARTBEAT_MS = 30_000;
/** Another machine's process cannot be asked whether it lives, so its silence has to tell. */
const SILENT_FOR_MS = 600_000;
const HOLDER = /^([\w-]*)\.(\d+)\.[0-9a-f]{8}$/;
const HOST = hostname().replace(/[^\w-]/g, "-");

const held = new Set<string>();

function isHeld(file: string, host: string, pid: number): boolean {
  if (host !== HOST) return Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < SILENT_FOR_MS;
  return pid === process.pid ? held.has(file) : isRunning(pid);
}

function filesBeside(out: string, infix: string): { file: string; rest: string }[] {
  const [folder, start] = [dirname(out), basename(out) + infix];
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.startsWith(start))
    .map((name) => ({ file: join(folder, name), rest: name.slice(start.length) }));
}

/** Clears the locks of writers that have died, and gives those of the living. */
export function sweepLocks(out: string): { file: string; host: string; pid: number }[] {
  return filesBeside(out, ".lock.").flatMap(({ file, rest }) => {
    const [, host, pid] = HOLDER.exec(rest) ?? [];
    if (host === undefined) return [];
    if (isHeld(file, host, Number(pid))) return [{ file, host, pid: Number(pid) }];
    rmSync(file, { force: true });
    return [];
  });
}

/**
 * Makes this the only writer of `out` until the returned function is called. Each writer leaves a file of its own and
 * then looks for others, so a dead one's lock needs no taking over, and two can never both go on.
 */
export function lockOutput(out: string, inputs: readonly string[] = []): () => void {
  const own = join(dirname(out), `${basename(out)}.lock.${HOST}.${process.pid}.${randomUUID().slice(0, 8)}`);
  writeFileSync(own, "");
  held.add(own);
  const heartbeat = setInterval(() => existsSync(own) && utimesSync(own, new Date(), new Date()), HEARTBEAT_MS).unref();
  const unlock = (): void => {
    clearInterval(heartbeat);
    held.delete(own);
    rmSync(own, { force: true });
  };
  const other = sweepLocks(out).find(({ file }) => file !== own);
  if (other) {
    unlock();
    throw new UserError(
      `${out} is being written by process ${other.pid} on ${other.host}. Wait for it, or choose another output. ` +
        `If that process is gone, delete ${other.file}.`,
    );
  }
  // Earlier releases named a temporary file without its process, so only the holder of the lock can tell that it is abandoned.
  for (const { file, rest } of filesBeside(out, ".")) {
    if (inputs.some((input) => sameFile(file, input))) continue;
    if (/^(?:(?:partial\.)?sums\.|visits\.|head\.safetensors\.)?[0-9a-f]{8}\.tmp$/.test(rest))
      rmSync(file, { force: true });
  }
  return unlock;
}
