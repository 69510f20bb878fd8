import { isList, isObject, type JsonObject } from "./json";
import { choicesAlong, entry, parsePath, valueAt } from "./paths";

/** Where a document that stands for a whole run keeps its records, and what they inherit from it. */
const WRAPPERS = [
  { rows: "categories[].datasets[].results[]", inherit: { dataset: "categories[].datasets[].name" } },
  ...["results", "samples", "rollouts", "traces", "records", "rows", "data"].map((key) => ({
    rows: `${key}[]`,
    inherit: { step: "step" },
  })),
].map(({ rows, inherit }) => ({
  rows: parsePath(rows),
  inherit: Object.entries(inherit).map(([key, path]) => [key, parsePath(path)] as const),
}));

/** With one of these the list holds answers to it, and taking them out would lose the question. */
const PROMPT_KEYS = ["prompt", "question", "messages", "input", "problem", "query", "instruction", "group"];

/** A W&B table, or pandas' "split" layout. */
function tableRows({ columns, data }: JsonObject): unknown[] | null {
  if (!isList(columns) || !isList(data)) return null;
  return data.map((row) =>
    isList(row) && row.length === columns.length
      ? Object.fromEntries(columns.map((name, at) => [String(name), row[at]] as const))
      : null,
  );
}

/** The records inside a document, or null if it is not such a one. */
export function rowsInside(document: JsonObject): unknown[] | null {
  const table = tableRows(document);
  if (table || PROMPT_KEYS.some((key) => entry(document, key) !== undefined)) return table;
  for (const { rows, inherit } of WRAPPERS) {
    const found = choicesAlong(document, rows).map((choices) => {
      const row = valueAt(document, rows, choices);
      const inherited = inherit.map(([key, path]) => [key, valueAt(document, path, choices)] as const);
      return isObject(row) ? { ...Object.fromEntries(inherited.filter(([, value]) => value != null)), ...row } : row;
    });
    if (found.some(isObject)) return found;
  }
  return null;
}
