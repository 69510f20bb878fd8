import { closeSync, createReadStream, existsSync, fstatSync, openSync, rmSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fingerprint } from "../common/digest";
import { naming, writeTogether } from "../common/files";
import { lockOutput } from "../common/lock";
import { readExtent, type Extent } from "../common/scratch";
import { asciiJson } from "../common/text";
import { jsonLines } from "../rollouts/trace";

/** The start of a line, and the rest that it vouches for. */
const CHECKED = /^\{"sum":"([^"]*)",(.*)$/s;

/** Null for a line that was cut short or damaged: its work is simply done again. */
function keyOf(line: string): string | null {
  const [, checksum, rest] = CHECKED.exec(line) ?? [];
  try {
    const { key, value, ...others } = JSON.parse(line) as Record<string, unknown>;
    // The first release wrote no checksums.
    const isWhole = rest === undefined ? Object.keys(others).length === 0 : checksum === fingerprint(rest);
    return isWhole && typeof key === "string" && value !== undefined ? key : null;
  } catch {
    return null;
  }
}

export function journalOf(out: string): string {
  return `${out}.partial`;
}

/**
 * Finished work, kept in `OUT.partial` until OUT is whole, so that a cancelled or killed job resumes. A key must
 * cover everything that its value depends on: an entry from another model, head or input is then never looked up.
 * While it is open, nobody else can write OUT.
 */
export class Journal {
  private readonly entries = new Map<string, Extent>();
  private readonly unread = new Set<string>();
  private readonly path: string;
  private descriptor: number | undefined;

  private constructor(
    private readonly out: string,
    private readonly unlock: () => void,
  ) {
    this.path = journalOf(out);
  }

  static async open(out: string, inputs: readonly string[]): Promise<Journal> {
    const journal = new Journal(out, lockOutput(out, inputs));
    if (!existsSync(journal.path)) return journal;
    let offset = 0;
    for await (const line of createInterface({ input: createReadStream(journal.path, "latin1") })) {
      const key = keyOf(line);
      if (key !== null) {
        journal.entries.set(key, { offset, length: line.length });
        journal.unread.add(key);
      }
      offset += line.length + 1;
    }
    return journal;
  }

  private get file(): number {
    return (this.descriptor ??= openSync(this.path, "a+"));
  }

  /** How many of an earlier job's entries this one has had no use for. */
  get unused(): number {
    return this.unread.size;
  }

  has(key: string): boolean {
    return this.entries.has(key);
  }

  countWith(prefix: string): number {
    return [...this.entries.keys()].filter((key) => key.startsWith(prefix)).length;
  }

  get<Value>(key: string): Value | undefined {
    const extent = this.entries.get(key);
    this.unread.delete(key);
    return extent && (JSON.parse(readExtent(this.file, extent).toString()) as { value: Value }).value;
  }

  add(key: string, value: unknown): void {
    // ASCII, with the break first: wherever a write is cut, the entries after it stay readable.
    const rest = asciiJson({ key, value }).slice(1);
    const line = `{"sum":"${fingerprint(rest)}",${rest}`;
    const offset = fstatSync(this.file).size + 1;
    try {
      writeFileSync(this.file, `\n${line}`);
    } catch (error) {
      throw naming(this.path, error);
    }
    this.entries.set(key, { offset, length: line.length });
  }

  /** Writes the output, and only then lets go of the journal. */
  async finish(records: Iterable<unknown>, beside: Parameters<typeof writeTogether>[0] = []): Promise<void> {
    await writeTogether([...beside, [this.out, jsonLines(records)]]);
    rmSync(this.path, { force: true });
    this.close();
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
    this.unlock();
  }
}
