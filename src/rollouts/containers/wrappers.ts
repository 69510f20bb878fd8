import { isList, isObject, type JsonObject } from "./json";
import { choicesAlong, entry, parsePath, valueAt } from "../fields/paths";
import { episodeRows } from "../chat/episodes";
import { messagesIn } from "../chat/messages";
import { keyedLeavesOf, lastName } from "../fields/leaves";
import { isReference, SETTINGS, STEPS } from "../fields/names";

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

const hasPrompt = (record: JsonObject): boolean => PROMPT_KEYS.some((key) => entry(record, key) !== undefined);

/** A W&B table, or pandas' "split" layout. */
function tableRows({ columns, data }: JsonObject): unknown[] | null {
  if (!isList(columns) || !isList(data)) return null;
  return data.map((row) =>
    isList(row) && row.length === columns.length
      ? Object.fromEntries(columns.map((name, at) => [String(name), row[at]] as const))
      : null,
  );
}

/** A list for each field, as ms-swift logs a step. What is no list holds for every row. */
function columnRows(record: JsonObject): unknown[] | null {
  const prompts = [...PROMPT_KEYS, "prompts", "questions", "queries", "inputs"]
    .map((key) => entry(record, key))
    .find((value) => value !== undefined);
  if (!isList(prompts) || prompts.length === 0 || messagesIn(prompts)) return null;
  const isColumn = (value: unknown): value is unknown[] => isList(value) && value.length === prompts.length;
  if (Object.values(record).filter(isColumn).length < 2) return null;
  if (messagesIn(prompts[0]) && episodeRows(record)) return null;
  return prompts.map((_, at) =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, isColumn(value) ? value[at] : value])),
  );
}

const BIRD_SEPARATOR = "\t----- bird -----\t";

/** An object with a record, a list of records or a numbered response under each id. */
function keyedRows(document: JsonObject): unknown[] | null {
  const isNumbered = Object.keys(document).every((key) => /^\d+$/.test(key));
  const rows = Object.entries(document).flatMap(([id, value]) =>
    (messagesIn(value) ? [{ messages: value }] : [value].flat()).map((item) => {
      if (isObject(item)) return { [hasPrompt(item) ? "id" : "group"]: id, ...item };
      if (typeof item !== "string" || !isNumbered) return null;
      const [response, database] = item.split(BIRD_SEPARATOR);
      return { group: id, response, ...(database && { db_id: database }) };
    }),
  );
  const shared = Object.keys(rows[0] ?? {}).filter((key) => rows.every((row) => row && key in row));
  // Unlike the parts of one record, the rows have their keys in common.
  return (isNumbered || Object.keys(document).length > 1) && shared.length > (isNumbered ? 1 : 2) ? rows : null;
}

/** Under any other key, a list holds records if it is the only one whose items each have a prompt of their own. */
function listedRows(document: JsonObject): unknown[] | null {
  const lists = keyedLeavesOf(document).filter((leaf) => {
    const isElse = STEPS.test(lastName(leaf)) || isReference(leaf.names) || leaf.names.some((n) => SETTINGS.test(n));
    const items = isList(leaf.value) && !messagesIn(leaf.value) ? leaf.value : [];
    return !isElse && items.length > 0 && items.every((item) => isObject(item) && hasPrompt(item));
  });
  if (lists.length !== 1 || episodeRows(document)) return null;
  const step = entry(document, "step");
  return (lists[0]!.value as JsonObject[]).map((row) => ({ ...(step != null && { step }), ...row }));
}

/** The records inside a document, or null if it is not such a one. */
export function rowsInside(document: JsonObject): unknown[] | null {
  const table = tableRows(document) ?? columnRows(document);
  if (table || hasPrompt(document)) return table;
  for (const { rows, inherit } of WRAPPERS) {
    const found = choicesAlong(document, rows).map((choices) => {
      const row = valueAt(document, rows, choices);
      const inherited = inherit.map(([key, path]) => [key, valueAt(document, path, choices)] as const);
      return isObject(row) ? { ...Object.fromEntries(inherited.filter(([, value]) => value != null)), ...row } : row;
    });
    if (found.some(isObject)) return found;
  }
  return keyedRows(document) ?? listedRows(document);
}
