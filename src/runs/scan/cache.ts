/** What scans found, kept on disk. It only saves time, so whatever goes wrong with it counts as a miss. */
import { createHash } from "node:crypto";
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { basename, join } from "node:path";
import { fingerprint } from "../../common/digest";
import { cacheFolder } from "../../common/files";
import { sweepTemporaries, temporaryPathFor } from "../../common/temporary";
import { asciiJson } from "../../common/text";
import type { FileOptions } from "../../traces/files/file-import";
import type { ScanMessage } from "./protocol";

const MAX_BYTES = 2e9;
const SUM_LENGTH = 40;

const folder = (): string => cacheFolder("runs");
/** A line's checksum also covers the checksum before it, so an entry that has lost any line fails the check. */
const checksum = (previous: string, content: string | Buffer): string =>
  createHash("sha1").update(previous).update(content).digest("hex");

function quietly<Result>(work: () => Result): Result | null {
  try {
    return work();
  } catch {
    return null;
  }
}

/** It changes with the file, with how the file is read, and with every change to our code. */
export function fileKeyOf(path: string, { format, fields, filter, wholeEpisode, step }: FileOptions): string {
  const { size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  const reading = JSON.stringify([format, fields, filter, wholeEpisode, step]);
  const build = process.env.MERCI_LENS_BUILD ?? "";
  return fingerprint(build, realpathSync(path), basename(path), [size, mtimeNs, ctimeNs].join(), reading);
}

export const indexEntry = (fileKey: string): string => `${fileKey}.index`;

export const promptsEntry = (fileKey: string): string => `${fileKey}.prompts`;

export const summariesEntry = (fileKey: string, name: string, settings: string): string =>
  `${fileKey}.${name}.${fingerprint(settings)}`;

/** An entry's last message is of the type "end". */
export function readEntry<Message extends { type: string } = ScanMessage>(name: string): Message[] | null {
  return quietly(() => {
    const path = join(folder(), name);
    const bytes = readFileSync(path);
    const messages: Message[] = [];
    for (let start = 0, sum = "", end; (end = bytes.indexOf("\n", start)) >= 0; start = end + 1) {
      const json = bytes.subarray(start + SUM_LENGTH, end);
      sum = checksum(sum, json);
      if (sum !== bytes.toString("latin1", start, start + SUM_LENGTH)) return null;
      messages.push(JSON.parse(json.toString("latin1")) as Message);
    }
    quietly(() => utimesSync(path, new Date(), new Date()));
    return messages.at(-1)?.type === "end" ? messages : null;
  });
}

/** An entry is read whole or not at all, even if the cache is deleted while it is being written. */
export class EntryWriter {
  private readonly draft = temporaryPathFor(join(folder(), "entry"));
  private isSound = true;
  private sum = "";

  add<Message extends { type: string } = ScanMessage>(message: Message): void {
    this.isSound &&=
      quietly(() => {
        const json = asciiJson(message);
        this.sum = checksum(this.sum, json);
        // It holds prompts and answers, which are for their owner alone.
        mkdirSync(folder(), { recursive: true, mode: 0o700 });
        appendFileSync(this.draft, `${this.sum}${json}\n`, { mode: 0o600 });
      }) !== null;
  }

  /** Null throws it away. */
  finish(name: string | null): void {
    if (name !== null && this.isSound) quietly(() => renameSync(this.draft, join(folder(), name)));
    quietly(() => rmSync(this.draft, { force: true }));
  }
}

export function writeEntry<Message extends { type: string } = ScanMessage>(
  name: string,
  messages: readonly Message[],
): void {
  const writer = new EntryWriter();
  for (const message of messages) writer.add(message);
  writer.finish(name);
}

/** Removes the entries that were used longest ago, until the rest fit. */
export function sweepCache(maxBytes = MAX_BYTES): void {
  sweepTemporaries(folder());
  quietly(() => {
    const entries = readdirSync(folder()).map((name) => ({
      path: join(folder(), name),
      ...statSync(join(folder(), name)),
    }));
    let bytes = 0;
    for (const { path, size } of entries.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
      if ((bytes += size) > maxBytes) rmSync(path, { force: true });
    }
  });
}
