import { createHash } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { SqlJsStatic, Statement } from "sql.js";
import { messageOf } from "../../common/errors";
import { isOneQuery } from "./sql-answer";

/** What two results must share: their rows in order, their rows as often each, or just their different rows. */
export type Comparison = "list" | "bag" | "set";

export interface Query {
  database: string;
  sql: string;
  comparison: Comparison;
}

/** Equal results have equal digests. */
export type Outcome = { digest: string; rows: number } | { failure: string; timedOut?: true };

/** Sums of floats differ in their last digits with the order of the rows. */
const SIGNIFICANT_DIGITS = 12;
/** Read only, in 1 GiB of memory, of which a quarter may cache pages. */
const SETTINGS = ["query_only = 1", "temp_store = MEMORY", `hard_heap_limit = ${2 ** 30}`, `cache_size = -${2 ** 18}`]
  .map((setting) => `PRAGMA ${setting};`)
  .join("");
/** Where the header says that the file has a write-ahead log, which sql.js cannot open. */
const WAL_FLAGS = [18, 19];

/**
 * sql.js keeps `data.slice()` as a file in its own memory, and reads it through `subarray`. This stands in for those
 * bytes and copies only the pages that are asked for, so a database may be of any size. It has no way to write.
 */
function pagesOf(file: number): ArrayLike<number> {
  const pages = {
    length: fstatSync(file).size,
    slice: () => pages,
    subarray(start: number, end: number): Uint8Array {
      const bytes = new Uint8Array(end - start);
      readSync(file, bytes, 0, bytes.length, start);
      for (const flag of WAL_FLAGS) if (bytes[flag - start] === 2) bytes[flag - start] = 1;
      return bytes;
    },
  };
  return pages;
}

/** 2 and 2.0 are one value, and '2' is another. */
function cellOf(value: unknown): unknown {
  if (value instanceof Uint8Array) return { blob: Buffer.from(value).toString("base64") };
  if (typeof value === "bigint") return [String(value)];
  if (typeof value !== "number") return value;
  return [String(Number.isInteger(value) ? BigInt(value) : Number(value.toPrecision(SIGNIFICANT_DIGITS)))];
}

function digestOf(statement: Statement, comparison: Comparison): Outcome {
  // The published types lack the option.
  const readRow = statement.get.bind(statement) as (values: null, options: { useBigInt: true }) => unknown[];
  const rows: string[] = [];
  while (statement.step()) {
    const cells = readRow(null, { useBigInt: true }).map(cellOf);
    rows.push(createHash("sha256").update(JSON.stringify(cells)).digest("base64"));
  }
  if (comparison !== "list") rows.sort();
  const hash = createHash("sha256");
  for (const [index, row] of rows.entries()) if (comparison !== "set" || row !== rows[index - 1]) hash.update(row);
  return { digest: hash.digest("hex"), rows: rows.length };
}

/** SQLite runs as WebAssembly with a file system of its own, in which this database is the only file. */
export function runQuery(sqlite: SqlJsStatic, { database, sql, comparison }: Query): Outcome {
  if (!isOneQuery(sql)) return { failure: "it is not a single SELECT" };
  const file = openSync(database, "r");
  const connection = new sqlite.Database(pagesOf(file));
  try {
    connection.run(SETTINGS);
    return digestOf(connection.prepare(sql), comparison);
  } catch (error) {
    return { failure: messageOf(error) };
  } finally {
    connection.close();
    closeSync(file);
  }
}
