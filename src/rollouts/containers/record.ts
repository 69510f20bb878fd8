import { isUtf8 } from "node:buffer";
import { messageOf, UserError } from "../../common/errors";
import type { Extent } from "../../common/scratch";
import { excerpt } from "../../common/text";
import { isObject, parseJson, type JsonObject } from "./json";
import { MAX_RECORD_BYTES, TOO_LARGE } from "./limits";

/** Where reading may go on. `position` counts records; the rest is known only in a file that can be entered there. */
export interface Bookmark {
  position: number;
  end?: { offset: number; line: number };
}

export type Content =
  | {
      record: JsonObject;
      /** The format that the kind of file implies. */
      format?: string;
      /** The columns that the file itself declares to be integers. */
      integers?: readonly string[];
    }
  | {
      problem: string;
      /** The file ends in it, so its writer may yet finish it. */
      unfinished?: boolean;
    };

/** A record, or why it could not be read. `place` is like "line 3" or "row 3"; `position` skips blank lines. */
export type ReadRecord = Bookmark & { place: string; extent?: Extent | undefined } & Content;

export interface ReadOptions {
  after?: Bookmark | undefined;
  /** The file may still be growing. */
  following?: boolean | undefined;
  /** The whole file is one response, whatever it looks like. */
  asText?: boolean;
  /** A table's empty cells are given too, so that every record shows all the columns. */
  withEmptyCells?: boolean;
  /** In lower case: the columns of a table that hold text even where it looks like a number, and those of responses. */
  columns?: { text: ReadonlySet<string>; response: ReadonlySet<string> };
}

// Replacing bad bytes would plant U+FFFD, which the noise filter would then blame on the model.
export const NOT_UTF8 = "it is not valid UTF-8 text, which the file should be saved as";

/** UTF-16 without its mark passes for UTF-8, but no text file holds a zero byte. */
export function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

export function contentOf(value: unknown): Content {
  return isObject(value) ? { record: value } : { problem: "it is not a JSON object" };
}

/** Null if the bytes are blank. */
export function parseRecord(bytes: Buffer): Content | null {
  if (!isText(bytes)) return { problem: NOT_UTF8 };
  const text = bytes.toString().trim();
  if (text === "") return null;
  try {
    return contentOf(parseJson(text));
  } catch (error) {
    if (error instanceof UserError) return { problem: error.message };
    return { problem: `it is not valid JSON (${excerpt(messageOf(error), 120)})` };
  }
}

/** One record's bytes, gathered from several chunks. Past the limit they are only counted. */
export class Gathered {
  private pieces: Buffer[] = [];
  size = 0;

  add(piece: Buffer): void {
    this.size += piece.length;
    if (this.size > MAX_RECORD_BYTES) this.pieces = [];
    else this.pieces.push(piece);
  }

  /** Empties it. */
  take(parse: (bytes: Buffer) => Content | null = parseRecord): Content | null {
    const { pieces, size } = this;
    [this.pieces, this.size] = [[], 0];
    if (size > MAX_RECORD_BYTES) return { problem: TOO_LARGE };
    return parse(pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces));
  }
}

export function linesFrom(first: number, last: number): string {
  return last > first ? `lines ${first} to ${last}` : `line ${first}`;
}
