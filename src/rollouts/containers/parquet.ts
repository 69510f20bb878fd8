import { statSync } from "node:fs";
import { parquetMetadataAsync, parquetReadObjects, parquetSchema, type AsyncBuffer } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { messageOf, UserError } from "../../common/errors";
import { excerpt } from "../../common/text";
import { readBytes } from "../../common/torch/bytes";
import { asJson, parseJson, type JsonObject } from "./json";
import { MAX_ROW_GROUP_BYTES } from "./limits";
import type { ReadRecord } from "./record";

function fileAt(path: string): AsyncBuffer {
  const byteLength = statSync(path).size;
  const slice = (start: number, end = byteLength): ArrayBuffer => {
    if (!(start >= 0 && end <= byteLength)) throw new Error("it points beyond its end");
    return readBytes(path, start, end - start).buffer as ArrayBuffer;
  };
  return { byteLength, slice };
}

const text = new TextDecoder();
const parsers = { jsonFromBytes: (bytes?: Uint8Array) => bytes && parseJson(text.decode(bytes)) };

/** One row group at a time. */
export async function* readParquet(path: string): AsyncGenerator<ReadRecord> {
  const file = fileAt(path);
  let position = 0;
  try {
    const metadata = await parquetMetadataAsync(file);
    const integers = parquetSchema(metadata).children.flatMap(({ element: { name, type } }) =>
      type === "INT32" || type === "INT64" ? [name] : [],
    );
    for (const { num_rows: count, total_byte_size: bytes } of metadata.row_groups) {
      if (bytes > MAX_ROW_GROUP_BYTES) {
        throw new UserError(
          `${path} has a row group larger than the limit of ${MAX_ROW_GROUP_BYTES / 2 ** 30} GiB. ` +
            "Write it again with a smaller row_group_size.",
        );
      }
      const range = { rowStart: position, rowEnd: position + Number(count) };
      const rows = await parquetReadObjects({ file, metadata, compressors, parsers, ...range });
      if (rows.length !== Number(count)) throw new Error("rows are missing");
      for (const row of rows)
        yield { place: `row ${++position}`, position, record: asJson(row) as JsonObject, integers };
    }
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `${path} is a Parquet file that is cut short or damaged (${excerpt(messageOf(error), 120)}). Copy it again.`,
    );
  }
}
