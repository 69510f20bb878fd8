import { Gathered, linesFrom, type Content, type ReadRecord } from "./record";
import type { Source } from "./source";

const [LF, SPACE, QUOTE, COMMA, BACKSLASH] = [0x0a, 0x20, 0x22, 0x2c, 0x5c];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/** Finds where each item of a top-level array, or each top-level object, ends. JSON.parse does the rest. */
class Splitter {
  private readonly item = new Gathered();
  private position = 0;
  private line = 1;
  /** Where the item that is being read began; 0 between items. */
  private firstLine = 0;
  private inList = false;
  private depth = 0;
  private inString = false;
  private escaped = false;

  push(chunk: Buffer): ReadRecord[] {
    const records: ReadRecord[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at]!;
      // No string holds a line break, so a lost quote does not spoil the lines after it.
      if (byte === LF) this.inString = this.escaped = false;
      if (this.inString) {
        if (this.escaped) this.escaped = false;
        else if (byte === BACKSLASH) this.escaped = true;
        else if (byte === QUOTE) this.inString = false;
        continue;
      }
      if (this.firstLine === 0 && !this.isBetweenItems(byte)) [this.firstLine, start] = [this.line, at];
      if (this.firstLine > 0 && this.endsItem(byte)) {
        this.item.add(chunk.subarray(start, byte === COMMA ? at : at + 1));
        const content = this.item.take();
        if (content) records.push(this.placed(content));
        this.firstLine = 0;
      }
      if (byte === LF) this.line++;
    }
    if (this.firstLine > 0) this.item.add(chunk.subarray(start));
    return records;
  }

  finish(): ReadRecord[] {
    if (this.firstLine === 0 && !this.inList) return [];
    this.firstLine ||= this.line;
    return [
      this.placed({ problem: "it is not valid JSON: a bracket is still open where the file ends", unfinished: true }),
    ];
  }

  private isBetweenItems(byte: number): boolean {
    if (byte !== (this.inList ? CLOSE_LIST : OPEN_LIST)) return byte <= SPACE || byte === COMMA;
    this.inList = !this.inList;
    return true;
  }

  private endsItem(byte: number): boolean {
    if (byte === QUOTE) this.inString = true;
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) this.depth++;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      if (this.depth > 0) return --this.depth === 0;
      if (byte === CLOSE_LIST) this.inList = false;
      return true;
    }
    return this.depth === 0 && (byte === COMMA || byte === LF);
  }

  private placed(content: Content): ReadRecord {
    const lines = linesFrom(this.firstLine, "problem" in content ? this.line : 0);
    return { place: `${lines}, item ${++this.position}`, position: this.position, ...content };
  }
}

/** A JSON array of any length, or objects that each take several lines. */
export async function* readJsonDocument(source: Source): AsyncGenerator<ReadRecord> {
  const splitter = new Splitter();
  for await (const chunk of source.chunks) yield* splitter.push(chunk);
  yield* splitter.finish();
}
