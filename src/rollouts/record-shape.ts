import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { episodeRows } from "./chat/episodes";
import { isList, isObject, type JsonObject } from "./containers/json";
import { readRecords } from "./containers/records";
import { rowsInside } from "./containers/wrappers";
import { keyForm, parsePath, spellingOf, type Path } from "./fields/paths";
import { isNamedByStep } from "./files/names";
import { expandInputs } from "./files/run-files";
import { RecordLayout, type LayoutOptions } from "./formats/record-layout";

/** The keys are taken from the first few records. A path is looked for in more, since few may have it. */
const [FOR_KEYS, FOR_PATHS] = [20, 5000];

export interface RecordShape {
  /** The fingerprint of the records' own keys, whatever their values are. */
  keys: string;
  /** The paths among the layout's fields that the records lack. */
  missing: string[];
}

/** Whether the path's last key is there, for each way along it. A way that meets null or an empty list tells nothing. */
function endsOf(value: unknown, [step, ...rest]: Path): boolean[] {
  if (step === undefined) return [true];
  if (value == null) return [];
  if (step === "every key") return isObject(value) ? Object.values(value).flatMap((one) => endsOf(one, rest)) : [false];
  if (step === "every item") return isList(value) ? value.flatMap((one) => endsOf(one, rest)) : [false];
  if ("index" in step) return isList(value) ? endsOf(value.at(step.index), rest) : [false];
  const key = isObject(value) ? spellingOf(value, step.key) : undefined;
  return key === undefined ? [false] : endsOf((value as JsonObject)[key], rest);
}

/** A format's paths lead into the record as that format reshapes it. */
function reshaped(record: JsonObject, layouts: readonly RecordLayout[]): JsonObject | undefined {
  try {
    return layouts.find((one) => one.recognises(record))?.shape(record, () => {});
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** The shape of a file's records, or of those in a folder's first file. */
export async function recordShapeOf(path: string, options: LayoutOptions): Promise<RecordShape> {
  const layouts = RecordLayout.candidates(options);
  const files = expandInputs([path]);
  const sought = new Map(Object.values(options.fields ?? {}).map((text) => [text, { isLacked: false }]));
  const keys = new Set<string>();
  let count = 0;
  const look = (record: JsonObject): void => {
    const shaped = sought.size > 0 && reshaped(record, layouts);
    for (const [text, state] of sought) {
      // A table's column may have a dot in its name.
      const ends = [parsePath(text), [{ key: text }]].map((way) =>
        [record, shaped || record].flatMap((form) => endsOf(form, way)),
      );
      if (ends.flat().includes(true)) sought.delete(text);
      state.isLacked ||= ends[0]!.length > 0;
    }
  };
  const file = files.find(isNamedByStep) ?? files[0]!;
  for await (const read of readRecords(file, { columns: RecordLayout.columnsOf(layouts), withEmptyCells: true })) {
    const record = "record" in read ? read.record : undefined;
    const inner = record && (rowsInside(record) ?? episodeRows(record));
    const rows = (inner ?? [record]).filter(isObject).slice(0, FOR_PATHS);
    for (const row of rows) {
      if (count++ < FOR_KEYS) for (const key of Object.keys(row)) keys.add(keyForm(key));
      look(row);
    }
    if (inner) look(record);
    if (Math.max(count, read.position) >= (sought.size > 0 ? FOR_PATHS : FOR_KEYS)) break;
  }
  return {
    keys: fingerprint(JSON.stringify([...keys].sort())),
    missing: [...sought].filter(([, { isLacked }]) => isLacked).map(([text]) => text),
  };
}
