import { statSync } from "node:fs";
import zlib from "node:zlib";
import { Decompress } from "fzstd";
import { fromRandomAccessReaderPromise, RandomAccessReader } from "yauzl";
import { messageOf, UserError } from "../errors";
import { readBytes } from "./bytes";

export interface ZipEntry {
  /** Once unpacked. The caller checks it against its own limit before reading. */
  size: number;
  /** Where its bytes start in the file, unless they are compressed. */
  start: number | null;
  read(): Buffer;
}

export const ZIP_SIGNATURE = "PK\x03\x04";
const [STORED, DEFLATE, ZSTANDARD] = [0, 8, 93];

function unpackZstandard(packed: Buffer, size: number): Buffer {
  const bytes = Buffer.alloc(size);
  let filled = 0;
  new Decompress((block) => {
    // This throws at the first block beyond the declared size.
    bytes.set(block, filled);
    filled += block.length;
  }).push(packed, true);
  return bytes.subarray(0, filled);
}

function unpack(packed: Buffer, method: number, size: number): Buffer {
  if (method === STORED) return packed;
  if (method === DEFLATE) return zlib.inflateRawSync(packed, { maxOutputLength: Math.max(size, 1) });
  if (method === ZSTANDARD) return unpackZstandard(packed, size);
  throw new Error(`it uses compression method ${method}`);
}

/** yauzl's own reader throws from inside a callback, which ends the process, when a damaged offset is very large. */
class BoundedReader extends RandomAccessReader {
  constructor(
    private readonly path: string,
    private readonly size: number,
  ) {
    super();
  }

  override read(buffer: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    try {
      if (at + length > this.size) throw new Error("it points beyond its end");
      if (readBytes(this.path, at, length).copy(buffer, offset) < length) throw new Error("it has shrunk");
      process.nextTick(done, null, length);
    } catch (error) {
      process.nextTick(done, error);
    }
  }
}

/** An archive's entries by name; of two with one name, the later. Faults are clauses, for the caller to place. */
export async function listZip(path: string): Promise<Map<string, ZipEntry>> {
  const entries = new Map<string, ZipEntry>();
  const fileSize = statSync(path).size;
  try {
    const zip = await fromRandomAccessReaderPromise(new BoundedReader(path, fileSize), fileSize, { autoClose: false });
    for await (const entry of zip.eachEntry()) {
      const { fileDataStart, fileName: ownName } = await zip.readLocalFileHeaderPromise(entry);
      // No checksum covers a name, and an entry under a damaged one would be passed over unseen.
      if (!ownName.equals(entry.fileNameRaw)) throw new Error("an entry has two names");
      const { fileName, compressedSize, compressionMethod, uncompressedSize: size, crc32 } = entry;
      const read = (): Buffer => {
        try {
          const bytes = unpack(readBytes(path, fileDataStart, compressedSize), compressionMethod, size);
          // PyTorch can be told to write no checksums, and Node has had crc32 only since 20.15.
          const isIntact = bytes.length === size && (crc32 === 0 || (zlib.crc32?.(bytes) ?? crc32) === crc32);
          if (!isIntact) throw new Error("its checksum is wrong");
          return bytes;
        } catch (error) {
          throw new UserError(`${fileName} in it cannot be unpacked (${messageOf(error)})`);
        }
      };
      const isPlain = compressionMethod === STORED && compressedSize === size;
      entries.set(fileName, { size, start: isPlain ? fileDataStart : null, read });
    }
    return entries;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).syscall === "open") throw error;
    throw new UserError(`it is a ZIP archive that is cut short or damaged (${messageOf(error).replace(/\.$/, "")})`);
  }
}
