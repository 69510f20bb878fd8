import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { causeOf, describeFailure, UserError } from "../../common/errors";
import { isRunning } from "../../common/processes";
import { request, timeoutMs, type RemoteFile } from "./client";
import { RateLimited } from "./rate-limit";

/** Each process writes a part file of its own, and takes over one that a cancelled download left. */
function claimPartFile(blob: string): string {
  const own = `${blob}.${process.pid}.incomplete`;
  for (const name of readdirSync(dirname(blob))) {
    const [etag, pid, suffix] = name.split(".");
    if (etag === basename(blob) && suffix === "incomplete" && /^\d+$/.test(pid!) && !isRunning(Number(pid))) {
      renameSync(join(dirname(blob), name), own);
    }
  }
  return own;
}

async function isWhole(path: string, { etag, size }: RemoteFile): Promise<boolean> {
  const length = statSync(path).size;
  if (size !== null && length !== size) return false;
  // A mirror may use tags of its own, and then the size is all there is to check.
  if (!/^(?:[0-9a-f]{40}|[0-9a-f]{64})$/.test(etag)) return true;
  const hash = etag.length === 64 ? createHash("sha256") : createHash("sha1").update(`blob ${length}\0`);
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return hash.digest("hex") === etag;
}

async function receive(
  file: RemoteFile,
  part: string,
  onBytes: (received: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const have = existsSync(part) ? statSync(part).size : 0;
  const resumes = have > 0 && have < (file.size ?? 0);
  const response = await request(file.url, { signal }, resumes ? { range: `bytes=${have}-` } : {});
  if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
  let received = response.status === 206 ? have : 0;
  await pipeline(
    response.body,
    async function* (chunks: AsyncIterable<Uint8Array>) {
      for await (const chunk of chunks) {
        onBytes((received += chunk.length));
        yield chunk;
      }
    },
    createWriteStream(part, { flags: response.status === 206 ? "a" : "w", flush: true }),
  );
}

/** The blob gets its name only once its size and checksum are right. */
export async function downloadBlob(file: RemoteFile, blob: string, onBytes: (received: number) => void): Promise<void> {
  const part = claimPartFile(blob);
  const [stall, patience] = [new AbortController(), timeoutMs("HF_HUB_DOWNLOAD_TIMEOUT")];
  const timer = setTimeout(() => stall.abort(), patience);
  const heard = (received: number): void => {
    timer.refresh();
    onBytes(received);
  };
  try {
    await receive(file, part, heard, stall.signal);
  } catch (error) {
    if (error instanceof RateLimited) throw error;
    const cause = stall.signal.aborted
      ? `nothing came for ${patience / 1000} s`
      : (describeFailure(error) ?? causeOf(error));
    throw new UserError(`The download of ${file.url} broke off (${cause}). Try again: it goes on where it stopped.`);
  } finally {
    clearTimeout(timer);
  }
  if (!(await isWhole(part, file))) {
    rmSync(part);
    throw new UserError(`The download of ${file.url} does not match its size or checksum. Try again.`);
  }
  renameSync(part, blob);
}
