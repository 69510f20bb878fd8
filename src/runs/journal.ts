import { appendFileSync, existsSync, rmSync } from "node:fs";
import { writeAtomically } from "../common/files";
import { readRecords } from "../traces/records";
import { jsonLines } from "../traces/trace";

/**
 * Finished work, kept in `OUT.partial` until OUT is whole, so that a cancelled or killed job resumes. A key must
 * cover everything that its value depends on: an entry from another model, head or input is then never looked up.
 */
export class Journal<Value> {
  private constructor(
    private readonly out: string,
    private readonly entries: Map<string, Value>,
  ) {}

  static async open<Value>(out: string): Promise<Journal<Value>> {
    const entries = new Map<string, Value>();
    if (existsSync(pathOf(out))) {
      // A line that was cut short does not parse, and its work is simply done again.
      for await (const read of readRecords(pathOf(out))) {
        if ("record" in read) entries.set(String(read.record["key"]), read.record["value"] as Value);
      }
    }
    return new Journal(out, entries);
  }

  get(key: string): Value | undefined {
    return this.entries.get(key);
  }

  add(key: string, value: Value): void {
    // ASCII, with the break first: wherever a write is cut, the entries after it stay readable.
    const line = JSON.stringify({ key, value }).replace(
      /[\u0080-\uffff]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    appendFileSync(pathOf(this.out), `\n${line}`);
    this.entries.set(key, value);
  }

  /** Writes the output, and only then lets go of the journal. */
  async finish(records: Iterable<unknown>): Promise<void> {
    await writeAtomically(this.out, jsonLines(records));
    rmSync(pathOf(this.out), { force: true });
  }
}

function pathOf(out: string): string {
  return `${out}.partial`;
}
