import { createReadStream } from "node:fs";
import { messageOf, UserError } from "../common/errors";
import { excerpt } from "../common/text";

export type JsonObject = Record<string, unknown>;

/** A record, or why it could not be read. `place` is "line 3" or "item 3"; `position` skips blank lines. */
export type ReadRecord = { place: string; position: number } & ({ record: JsonObject } | { problem: string });

const BINARY_SIGNATURES: [string, string][] = [
  ["\x1f\x8b", "a gzip file"],
  ["PAR1", "a Parquet file"],
  ["PK\x03\x04", "a ZIP archive"],
];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const MAY_NEED_REPAIR = /NaN|Infinity|(?<![\d.])\d{16}/;
const STRING_OR_ODD_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

/** JSON as Python writes it. NaN and Infinity become text, as do integers too long for a double: they are ids. */
export function parseJson(text: string): unknown {
  if (!MAY_NEED_REPAIR.test(text)) return JSON.parse(text);
  return JSON.parse(
    text.replace(STRING_OR_ODD_NUMBER, (token) =>
      token.startsWith('"') || Number.isSafeInteger(Number(token)) ? token : `"${token}"`,
    ),
  );
}

function decoderFor(start: Buffer, path: string): InstanceType<typeof TextDecoder> {
  const signature = start.toString("latin1", 0, 4);
  const binary = BINARY_SIGNATURES.find(([magic]) => signature.startsWith(magic));
  if (binary) throw new UserError(`${path} is ${binary[1]}. Unpack or convert it to JSON Lines.`);
  const encoding = signature.startsWith("\xff\xfe")
    ? "utf-16le"
    : signature.startsWith("\xfe\xff")
      ? "utf-16be"
      : "utf-8";
  // Replacing bad bytes would plant U+FFFD, which the noise filter would then blame on the model.
  return new TextDecoder(encoding, { fatal: true });
}

/** Lines end at CR or LF alone: U+2028 may stand inside a JSON string. */
async function* readLines(path: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let pending = "";
  let afterReturn = false;
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    decoder ??= decoderFor(chunk, path);
    let text: string;
    try {
      text = decoder.decode(chunk, { stream: true });
    } catch {
      throw new UserError(`${path} is not valid ${decoder.encoding.toUpperCase()} text. Save it as UTF-8.`);
    }
    const lines = text.slice(afterReturn && text.startsWith("\n") ? 1 : 0).split(/\r\n|\r|\n/);
    afterReturn = text.endsWith("\r");
    lines[0] = pending + lines[0];
    pending = lines.pop()!;
    yield* lines;
  }
  yield pending;
}

function toRecord(value: unknown, place: string, position: number): ReadRecord {
  return isObject(value) ? { place, position, record: value } : { place, position, problem: "it is not a JSON object" };
}

async function* readDocument(path: string): AsyncGenerator<ReadRecord> {
  const lines: string[] = [];
  for await (const line of readLines(path)) lines.push(line);
  let document: unknown;
  try {
    document = parseJson(lines.join("\n"));
  } catch (error) {
    throw new UserError(`${path} starts as one JSON document but is not valid: ${excerpt(messageOf(error), 120)}.`);
  }
  yield* [document].flat().map((item, index) => toRecord(item, `item ${index + 1}`, index + 1));
}

const DOCUMENT_START = /^\s*(?:\[\s*(?:[{\]]|$)|\{\s*$)/;

/** The records of a JSON Lines file, or of a file that is one JSON array or object. */
export async function* readRecords(path: string): AsyncGenerator<ReadRecord> {
  let lineNumber = 0;
  let position = 0;
  for await (const line of readLines(path)) {
    const place = `line ${++lineNumber}`;
    if (line.trim() === "") continue;
    if (++position === 1 && DOCUMENT_START.test(line)) {
      yield* readDocument(path);
      return;
    }
    try {
      yield toRecord(parseJson(line), place, position);
    } catch (error) {
      yield { place, position, problem: `it is not valid JSON (${excerpt(messageOf(error), 120)})` };
    }
  }
}
