import { remedy, type Message } from "../../common/remedies";
import type { JsonObject } from "../containers/json";
import { sureReading } from "./sure-reading";
import { suggestionsFor, type Suggestions } from "./suggest";
import { PREVIEW_LABELS, previewOf, tryPaths, type Paths, type Preview } from "./trial";

/** The likely paths of each field, with those first that passed every check. */
export function rankedSuggestions(records: readonly JsonObject[]): Suggestions {
  const reading = sureReading(records);
  const proven = "fields" in reading ? Object.values(reading.fields) : [];
  const ranked = Object.entries(suggestionsFor(records)).map(([field, found]) => {
    const isProven = ({ path }: { path: string }): boolean =>
      field === "response" ? path === proven[0] : proven.includes(path);
    const marked = found.filter(isProven).map((one) => ({ ...one, isProven: true as const }));
    return [field, [...marked, ...found.filter((one) => !isProven(one))]] as const;
  });
  return Object.fromEntries(ranked);
}

/** The first trace as some paths read it. `problem` is a sentence that says why there is none. */
export type Trial = { fields: Paths; preview: Preview } | { problem: string };

/** Without `fields`, this tries the reading that we would suggest. */
export function trialOf(records: readonly JsonObject[], fields: Paths | null): Trial {
  if (!fields) {
    const reading = sureReading(records);
    if ("doubt" in reading) return { problem: reading.doubt };
    return { fields: reading.fields, preview: previewOf(reading.first, reading.fields) };
  }
  const tried = tryPaths(records, fields);
  if ("problem" in tried) return { problem: `These fields do not read the file: ${tried.problem}.` };
  return { fields, preview: previewOf(tried.traces[0]!, fields) };
}

/** What to say of records that fit no format. Fields are named for sure only if their reading passed every check. */
export function adviceFor(records: readonly JsonObject[], replacesOthers: boolean): Message {
  const reading = sureReading(records);
  if ("doubt" in reading) {
    const advice =
      reading.responses.length > 0
        ? ["Look at the file, and then ", remedy("responseAndQuestion", reading.responses.slice(0, 4))]
        : ["If it holds rollouts, ", remedy("fields", [["response"]])];
    return [`${reading.doubt} We cannot tell how to read it. `, advice, "."];
  }
  const { fields, first } = reading;
  const lines = Object.entries(previewOf(first, fields)).map(
    ([field, text]) => `\n  ${`${PREVIEW_LABELS[field as keyof Preview]}:`.padEnd(17)}${text ?? "(none)"}`,
  );
  const needed = Object.entries(fields).filter(([field, path]) => field !== path || ALWAYS_NAMED.includes(field));
  return remedy("provenFields", needed, lines.join(""), replacesOthers);
}

/** The other fields are read from a key of their own name anyway. */
const ALWAYS_NAMED = ["response", "reasoning", "question"];
