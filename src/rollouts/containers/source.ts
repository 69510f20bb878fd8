import { createReadStream } from "node:fs";
import { createGunzip } from "node:zlib";
import { messageOf, UserError } from "../../common/errors";
import { MAX_GZIP_RATIO, MAX_RECORD_BYTES } from "./limits";

type Chunks = AsyncGenerator<Buffer, void>;

const MARKS = [
  ["efbbbf", "utf-8"],
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
] as const;
const HEAD_BYTES = 2 ** 16;
const CHUNK_BYTES = 2 ** 18;
/** Small, because each byte may unpack to a thousand. */
const PACKED_BYTES = 2 ** 14;

/** A file's bytes, unpacked and in UTF-8. It is opened once and read forwards, so a pipe will do. */
export class Source {
  /** The first bytes, to tell the kind of file by. `chunks` gives them again. */
  head = Buffer.alloc(0);
  /** Whether positions in `chunks` are positions in the file. */
  isPlain = true;
  /** Why the bytes ended early. Known once they have. */
  cut: string | undefined;
  chunks: Chunks;

  constructor(
    readonly path: string,
    start?: number,
  ) {
    this.chunks = (async function* () {
      yield* createReadStream(path, { start, highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>;
    })();
  }

  /** Looks at the start of the file, and undoes gzip and any byte-order mark. */
  async open(): Promise<void> {
    await this.peek(this.chunks);
    if (this.head[0] === 0x1f && this.head[1] === 0x8b) await this.convert(this.unpacked(this.chunks));
    const encoding = MARKS.find(([mark]) => this.head.toString("hex", 0, 3).startsWith(mark))?.[1];
    if (encoding) await this.convert(this.transcoded(this.chunks, encoding));
  }

  private convert(chunks: Chunks): Promise<void> {
    this.isPlain = false;
    return this.peek(chunks);
  }

  private async peek(rest: Chunks): Promise<void> {
    let head = Buffer.alloc(0);
    while (head.length < HEAD_BYTES) {
      const { done, value } = await rest.next();
      if (done) break;
      head = Buffer.concat([head, value]);
    }
    this.head = head.subarray(0, HEAD_BYTES);
    this.chunks = (async function* () {
      try {
        yield Buffer.alloc(0);
        yield head;
        yield* rest;
      } finally {
        await rest.return();
      }
    })();
    // A generator that has not started would skip its `finally`, and leave the file open.
    await this.chunks.next();
  }

  /** Fed by hand, because a piped stream drops what it had unpacked when it meets the cut. */
  private async *unpacked(chunks: Chunks): Chunks {
    const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
    const ready: Buffer[] = [];
    let settle: (error?: Error | null) => void = () => {};
    gunzip.on("data", (chunk: Buffer) => ready.push(chunk)).on("error", (error) => settle(error));
    const feed = (piece?: Buffer): Promise<Error | null | undefined> =>
      new Promise((resolve) => {
        settle = resolve;
        if (piece) gunzip.write(piece, resolve);
        else gunzip.once("close", () => resolve(null)).end();
      });
    const damaged = (error: Error): UserError =>
      new UserError(`${this.path} is a damaged gzip file (${messageOf(error)}). Copy it again.`);

    let [packed, total] = [0, 0];
    try {
      for await (const chunk of chunks) {
        for (let at = 0; at < chunk.length; at += PACKED_BYTES) {
          const piece = chunk.subarray(at, at + PACKED_BYTES);
          const error = await feed(piece);
          if (error) throw damaged(error);
          packed += piece.length;
          for (const bytes of ready.splice(0)) {
            total += bytes.length;
            yield bytes;
          }
          if (total > Math.max(MAX_RECORD_BYTES, MAX_GZIP_RATIO * packed)) {
            throw new UserError(
              `${this.path} unpacks to over ${MAX_GZIP_RATIO} times its size, which is the limit. Unpack it yourself.`,
            );
          }
          if (gunzip.bytesWritten < packed) return void (this.cut = "what follows the gzip data is not gzip");
        }
      }
      if (await feed()) this.cut = "the gzip data is cut short";
      yield* ready;
    } finally {
      gunzip.destroy();
    }
  }

  private async *transcoded(chunks: Chunks, encoding: string): Chunks {
    const decoder = new TextDecoder(encoding, { fatal: true });
    const decode = (chunk?: Buffer): Buffer | null => {
      try {
        return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
      } catch {
        return null;
      }
    };
    for await (const chunk of chunks) {
      const bytes = decode(chunk);
      if (!bytes) throw new UserError(`${this.path} is not valid ${encoding.toUpperCase()} text. Save it as UTF-8.`);
      yield bytes;
    }
    if (!decode()) this.cut ??= "the file ends inside a character";
  }
}
