import { closeSync, createReadStream, existsSync, fstatSync, openSync, rmSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { naming, writeAtomically } from "../common/files";
import { lockOutput } from "../common/lock";
import { readExtent, type Extent } from "../common/scratch";
import { jsonLines } from "../traces/trace";

function keyOf(line: string): string | null {
  try {
    return String((JSON.parse(line) as { key: unknown }).key);
  } catch {
    // A line that was cut short: its work is simply done again.
    return null;
  }
}

/**
 * Finished work, kept in `OUT.partial` until OUT is whole, so that a cancelled or killed job resumes. A key must
 * cover everything that its value depends on: an entry from another model, head or input is then never looked up.
 * While it is open, nobody else can write OUT.
 */
export class Journal<Value> {
  private readonly entries = new Map<string, Extent>();
  private readonly unread = new Set<string>();
  private readonly path: string;
  private descriptor: number | undefined;

  private constructor(
    private readonly out: string,
    private readonly unlock: () => void,
  ) {
    this.path = `${out}.partial`;
  }

  static async open<Value>(out: string): Promise<Journal<Value>> {
    const journal = new Journal<Value>(out, lockOutput(out));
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

  get(key: string): Value | undefined {
    const extent = this.entries.get(key);
    this.unread.delete(key);
    return extent && (JSON.parse(readExtent(this.file, extent).toString()) as { value: Value }).value;
  }

  add(key: string, value: Value): void {
    // ASCII, with the break first: wherever a write is cut, the entries after it stay readable.
    const line = JSON.stringify({ key, value }).replace(
      /[\u0080-\uffff]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    const offset = fstatSync(this.file).size + 1;
    try {
      writeFileSync(this.file, `\n${line}`);
    } catch (error) {
      throw naming(this.path, error);
    }
    this.entries.set(key, { offset, length: line.length });
  }

  /** Writes the output, and only then lets go of the journal. */
  async finish(records: Iterable<unknown>): Promise<void> {
    await writeAtomically(this.out, jsonLines(records));
    rmSync(this.path, { force: true });
    this.close();
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
    this.unlock();
  }
}
