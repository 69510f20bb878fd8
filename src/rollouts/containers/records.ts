import { UserError } from "../../common/errors";
import { isTorchFile } from "../../common/torch/load";
import { ZIP_SIGNATURE } from "../../common/torch/zip";
import { readInspectLog, readTorchRecords } from "./archives";
import { readJsonDocument } from "./json-document";
import { readJsonLines } from "./json-lines";
import { readParquet } from "./parquet";
import { Gathered, isText, NOT_UTF8, type ReadOptions, type ReadRecord } from "./record";
import { Source } from "./source";
import { readTable } from "./table";
import { tableShapeOf } from "./table-shape";
import { MAX_RECORD_BYTES } from "./limits";

/** The place of a file that is one record, and so cannot grow by more. */
export const WHOLE_FILE = "the text";

const OTHER_SIGNATURES: [string, string][] = [
  ["\x28\xb5\x2f\xfd", "a Zstandard file. Unpack it"],
  ["\xfd7zXZ", "an xz file. Unpack it"],
  ["BZh9", "a bzip2 file. Unpack it"],
  ["ARROW1", "an Arrow file. Save it as Parquet"],
  ["\xff\xff\xff\xff", "an Arrow stream. Save it as Parquet"],
  ["\x80", "a pickle that torch.save did not write. Save it as JSON Lines"],
];

const JSON_START = /^\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{\]]|$))/;
const DOCUMENT_START = /^\s*(?:\[|\{[ \t]*(?:[\r\n]|$))/;
/** In a file named .json, this is an object that goes on; in JSON Lines it would be a line that was cut. */
const OPEN_FIRST_LINE = /^\s*\{[^\r\n]*[,[{][\r\n]/;

async function* readText(source: Source): AsyncGenerator<ReadRecord> {
  const whole = new Gathered();
  for await (const chunk of source.chunks) {
    whole.add(chunk);
    if (whole.size > MAX_RECORD_BYTES) break;
  }
  const content = whole.take((bytes) => {
    if (!isText(bytes)) return { problem: NOT_UTF8 };
    const response = String(bytes).replaceAll("\r\n", "\n");
    return response.trim() === "" ? null : { record: { response } };
  });
  if (content) yield { place: WHOLE_FILE, position: 1, ...content };
}

function binaryReaderFor({ path, head, isPlain }: Source): AsyncGenerator<ReadRecord> | null {
  const signature = head.toString("latin1", 0, 8);
  if (isTorchFile(path)) return readTorchRecords(path);
  if (signature.startsWith("PAR1") || signature.startsWith(ZIP_SIGNATURE)) {
    if (!isPlain) throw new UserError(`${path} is a Parquet or ZIP file inside a gzip file. Unpack it.`);
    return signature.startsWith("PAR1") ? readParquet(path) : readInspectLog(path);
  }
  const other = OTHER_SIGNATURES.find(([magic]) => signature.startsWith(magic));
  if (other) throw new UserError(`${path} is ${other[1]}.`);
  return null;
}

/** The content decides. The name only tells a table or prose from JSON Lines that opens with a bad line. */
function textReaderFor(source: Source, options: ReadOptions): AsyncGenerator<ReadRecord> {
  if (options.asText) return readText(source);
  const start = source.head.toString();
  const extension = /\.(\w+)(?:\.gz)?$/.exec(source.path.toLowerCase())?.[1] ?? "";
  if (JSON_START.test(start)) {
    const isDocument = DOCUMENT_START.test(start) || (extension === "json" && OPEN_FIRST_LINE.test(start));
    return isDocument ? readJsonDocument(source) : readJsonLines(source);
  }
  if (extension === "md" || extension === "markdown") return readText(source);
  const shape = tableShapeOf(source.head, options.columns?.text ?? new Set());
  const hasHeader = shape.known >= 2 && (extension !== "txt" || shape.titleRows === 0);
  if (hasHeader || extension === "csv" || extension === "tsv") return readTable(source, shape, options);
  return extension === "txt" ? readText(source) : readJsonLines(source);
}

/** The records of any kind of file that we read, one at a time. */
export async function* readRecords(path: string, options: ReadOptions = {}): AsyncGenerator<ReadRecord, void> {
  const { after } = options;
  if (after?.end) return yield* readJsonLines(new Source(path, after.end.offset), after);
  const source = new Source(path);
  try {
    await source.open();
    let last: ReadRecord | undefined;
    for await (last of binaryReaderFor(source) ?? textReaderFor(source, options)) {
      if (last.position > (after?.position ?? 0)) yield last;
    }
    if (source.cut && !(last && "problem" in last && last.unfinished)) {
      const place = last ? `after ${last.place}` : "line 1";
      yield { place, position: (last?.position ?? 0) + 1, problem: source.cut, unfinished: true };
    }
  } finally {
    await source.chunks.return();
  }
}
