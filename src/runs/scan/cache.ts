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
import type { ScanMessage, ScanRequest } from "./protocol";

export const MAX_CACHE_BYTES = 2e9;
const SUM_LENGTH = 40;

const folder = (): string => cacheFolder("runs");
/** A line's checksum also covers the checksum before it, so an entry that has lost any line fails the check. */
const checksum = (previous: string, content: string | Uint8Array): string =>
  createHash("sha1").update(previous).update(content).digest("hex");

function quietly<Result>(work: () => Result): Result | null {
  try {
    return work();
  } catch {
    return null;
  }
}

/** It changes with the file, with how the file is read, and with every change to our code. */
export function fileKeyOf({ path, options, ruleState }: Omit<ScanRequest, "summaries">): string {
  const { size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  const { format, fields, rewardWeights, filter, wholeEpisode, step, following } = options;
  const reading = JSON.stringify([format, fields, rewardWeights, filter, wholeEpisode, step, following, ruleState]);
  const build = process.env.MERCI_LENS_BUILD ?? "";
  return fingerprint(build, realpathSync(path), basename(path), [size, mtimeNs, ctimeNs].join(), reading);
}

/** Marks the entry as used. */
function readFile(name: string): Buffer {
  const path = join(folder(), name);
  quietly(() => utimesSync(path, new Date(), new Date()));
  return readFileSync(path);
}

/** An entry's last message is of the type "end". */
export function readEntry<Message extends { type: string } = ScanMessage>(name: string): Message[] | null {
  return quietly(() => {
    const bytes = readFile(name);
    const messages: Message[] = [];
    for (let start = 0, sum = "", end; (end = bytes.indexOf("\n", start)) >= 0; start = end + 1) {
      const json = bytes.subarray(start + SUM_LENGTH, end);
      sum = checksum(sum, json);
      if (sum !== bytes.toString("latin1", start, start + SUM_LENGTH)) return null;
      messages.push(JSON.parse(json.toString("latin1")) as Message);
    }
    return messages.at(-1)?.type === "end" ? messages : null;
  });
}

/** An entry is read whole or not at all, even if the cache is deleted while it is being written. */
export class EntryWriter {
  private readonly draft = temporaryPathFor(join(folder(), "entry"));
  private isSound = true;
  private sum = "";

  add<Message extends { type: string } = ScanMessage>(message: Message): void {
    this.append(() => {
      const json = asciiJson(message);
      return `${(this.sum = checksum(this.sum, json))}${json}\n`;
    });
  }

  append(content: () => string | Uint8Array): void {
    this.isSound &&=
      quietly(() => {
        // It holds prompts and answers, which are for their owner alone.
        mkdirSync(folder(), { recursive: true, mode: 0o700 });
        appendFileSync(this.draft, content(), { mode: 0o600 });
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

/** Gives the entry's name, which is its checksum. */
export function writeBytes(bytes: Uint8Array): string {
  const [writer, name] = [new EntryWriter(), checksum("", bytes)];
  writer.append(() => bytes);
  writer.finish(name);
  return name;
}

export function readBytes(name: string): Buffer | null {
  const bytes = quietly(() => readFile(name));
  return bytes && checksum("", bytes) === name ? bytes : null;
}

/** Removes the entries that were used longest ago, until the rest fit. */
export function sweepCache(maxBytes = MAX_CACHE_BYTES): void {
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
