import { episodeRows } from "../chat/episodes";
import { isObject, type JsonObject } from "../containers/json";
import { MAX_OPENING_PROBLEMS } from "../containers/limits";
import { readRecords } from "../containers/records";
import { rowsInside } from "../containers/wrappers";
import { RecordLayout } from "../formats/record-layout";
import { isNamedByStep } from "./names";
import { expandInputs } from "./run-files";
import { RECORDS_TO_SUGGEST_FROM } from "./record-counts";

/** The records that fields are suggested from and tried on: a file's first, or those of a folder's first file. */
export async function firstRecordsOf(path: string): Promise<JsonObject[]> {
  const files = expandInputs([path]);
  const records: JsonObject[] = [];
  const columns = RecordLayout.columnsOf(RecordLayout.candidates({}));
  for await (const read of readRecords(files.find(isNamedByStep) ?? files[0]!, { columns })) {
    const rows = "record" in read ? (rowsInside(read.record) ?? episodeRows(read.record) ?? [read.record]) : [];
    records.push(...rows.filter(isObject).slice(0, RECORDS_TO_SUGGEST_FROM));
    if (records.length >= RECORDS_TO_SUGGEST_FROM || read.position >= MAX_OPENING_PROBLEMS) break;
  }
  return records;
}
