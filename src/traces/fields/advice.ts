import { greatest, groups, mean } from "d3-array";
import { UserError } from "../../common/errors";
import { assembleTrace } from "../formats/assemble";
import type { FieldName } from "./fields";
import type { JsonObject } from "../containers/json";
import { RecordLayout, type LayoutOptions } from "../formats/record-layout";
import { parsePath, valueAt } from "./paths";
import { fieldFlag, suggestionsFor, type Suggestions } from "./suggest";
import { promptTextOf, type Trace } from "../trace";

// Names only propose fields. Each proposal is tried on the records, and offered only if the traces look like rollouts.

type Paths = Record<string, string>;

const MAX_TRIED = 6;
/** Of `Suggestion.rank`. */
const [PROSE, NAMED] = [2, 3];

/** Null unless nearly every record gives traces. */
function tracesBy(records: readonly JsonObject[], options: LayoutOptions): Trace[] | null {
  const traces: Trace[] = [];
  let read = 0;
  for (const record of records) {
    try {
      const [layout] = RecordLayout.candidates(options);
      const shaped = layout!.shape(record, () => {});
      const found = layout!.choices(shaped).map((choices) => assembleTrace(layout!.extract(shaped, choices), ""));
      traces.push(...found);
      read += Number(found.length > 0);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return read >= 0.8 * records.length ? traces : null;
}

const distinct = (texts: readonly string[]): number => new Set(texts).size;

/** Every trace has a prompt, which is not its response. */
function areQuestions(traces: readonly Trace[]): boolean {
  return traces.every((trace) => promptTextOf(trace) !== "" && promptTextOf(trace) !== trace.response);
}

/** Without the later turns of others: prompts with the same worked example differ only in those. */
function ownText({ response, merci }: Trace): string {
  let end = 0;
  const parts = merci?.turns?.map(({ role, length }) => [role, response.slice(end, (end += length))] as const);
  return parts?.map(([role, text]) => (role === "assistant" ? text : "")).join("") ?? response;
}

/** A reference or an instruction is the same in every row of a prompt. A model's answers are not. */
function areRollouts(traces: readonly Trace[]): boolean {
  const repeated = groups(traces, promptTextOf).filter(([, same]) => same.length > 1);
  return repeated.length === 0 || repeated.some(([, same]) => distinct(same.map(ownText)) > 1);
}

/** What varies between the rows, and then what is longer: a question rather than a fixed instruction, an id or a title. */
function promptFor(records: readonly JsonObject[], fields: Paths, suggestions: Suggestions): Paths {
  const tried = (["messages", "prompt", "question"] as const).flatMap((field) =>
    (suggestions[field] ?? []).slice(0, MAX_TRIED).flatMap(({ path }) => {
      const traces = path === fields["response"] ? null : tracesBy(records, { fields: { ...fields, [field]: path } });
      if (!traces || !areQuestions(traces) || (field !== "messages" && traces[0]!.prompt === undefined)) return [];
      const texts = traces.map(promptTextOf);
      const isProse = texts.some((text) => /\s|[^ -~]/.test(text)) || !/(?:id|idx|index|name|type)$/i.test(path);
      return isProse ? { field, path, varies: distinct(texts) > 1, length: mean(texts, ({ length }) => length)! } : [];
    }),
  );
  const best = greatest(tried, (a, b) => Number(a.varies) - Number(b.varies) || a.length - b.length);
  return best ? { [best.field]: best.path } : {};
}

/** The other fields that go with one path for the response; null if its traces do not look like rollouts. */
function readingWith(records: readonly JsonObject[], response: string, suggestions: Suggestions): Paths | null {
  const alone = tracesBy(records, { fields: { response } });
  if (!alone) return null;
  // An episode, or a string with a chat template, brings its own prompt.
  const isEpisode = alone.some((trace) => trace.messages ?? trace.merci?.prompt !== "bare") && areQuestions(alone);
  const fields: Paths = { response, ...(isEpisode ? {} : promptFor(records, { response }, suggestions)) };
  const add = (field: FieldName, isFit: (traces: Trace[]) => boolean): void => {
    const depth = (path: string): number => Math.abs(path.split("[]").length - response.split("[]").length);
    // A value beside a list of responses would be the whole group's.
    const options = (suggestions[field] ?? []).filter(({ path }) => field !== "reward" || depth(path) === 0);
    const fitting = options.slice(0, MAX_TRIED).find(({ path }) => {
      const traces = tracesBy(records, { fields: { ...fields, [field]: path } });
      return traces && isFit(traces);
    });
    if (fitting) fields[field] = fitting.path;
  };
  add("reward", (traces) => traces.some(({ reward }) => reward !== undefined));
  add(
    "step",
    (traces) => traces.every(({ step }) => Number.isInteger(step)) && /step/i.test(suggestions.step![0]!.path),
  );
  const traces = tracesBy(records, { fields })!;
  const ids = suggestions.group?.find(({ path }) => !path.includes("[]"))?.path;
  // Without prompts, or with a simulated user who words each one anew, only an id can make the groups.
  const isUngrouped = distinct(traces.map(promptTextOf)) === (promptTextOf(traces[0]!) === "" ? 1 : traces.length);
  if (ids && isUngrouped && !response.includes("[]")) {
    const count = distinct(records.map((record) => JSON.stringify(valueAt(record, parsePath(ids), []))));
    if (count < records.length && (count > 1 || promptTextOf(traces[0]!) === "")) fields["group"] = ids;
  }
  return areRollouts(traces) ? fields : null;
}

/** The readings that give plausible traces, the likeliest first, and whether the first stands out. */
function readingsOf(records: readonly JsonObject[], suggestions: Suggestions): { readings: Paths[]; isClear: boolean } {
  const tried = (suggestions.response ?? [])
    .filter(({ isReference }) => !isReference)
    .slice(0, MAX_TRIED)
    .flatMap(({ path, rank = 0 }) => {
      const fields = readingWith(records, path, suggestions);
      return fields ? { fields, rank } : [];
    });
  const textsOf = ({ fields }: (typeof tried)[number]): string =>
    JSON.stringify(tracesBy(records, { fields })!.map(({ response }) => response));
  const [first] = tried;
  const hasRival = tried.some((other) => other.rank >= first!.rank && textsOf(other) !== textsOf(first!));
  const hasCompany = first && (first.rank >= NAMED || (first.rank === PROSE && Object.keys(first.fields).length > 1));
  return { readings: tried.map(({ fields }) => fields), isClear: Boolean(hasCompany) && !hasRival };
}

/** The likely paths of each field, with those first that gave plausible traces when they were tried. */
export function rankedSuggestions(records: readonly JsonObject[]): Suggestions {
  const suggestions = suggestionsFor(records);
  const { readings } = readingsOf(records, suggestions);
  const ranked = Object.entries(suggestions).map(([field, found]) => {
    const isProven = ({ path }: { path: string }): boolean =>
      readings
        .slice(0, field === "response" ? undefined : 1)
        .some((fields) => Object.values(fields).includes(path) && (field !== "response" || fields[field] === path));
    const marked = found.map((one) => (isProven(one) ? { ...one, isProven: true as const } : one));
    return [field, marked.toSorted((a, b) => Number(b.isProven ?? 0) - Number(a.isProven ?? 0))] as const;
  });
  return Object.fromEntries(ranked);
}

/** What to say of records that fit no format. `flags` are known to give plausible traces. */
export function adviceFor(records: readonly JsonObject[]): { sentence: string; flags?: string } {
  const suggestions = suggestionsFor(records);
  const { readings, isClear } = readingsOf(records, suggestions);
  const [best] = readings;
  if (best && isClear) {
    const flags = Object.entries(best).filter(([field, path]) => field === "response" || field !== path);
    return {
      sentence: `"${best["response"]}" looks like the responses.`,
      flags: flags.map(([field, path]) => fieldFlag(field, path)).join(" "),
    };
  }
  const choices = readings.slice(0, 4).map(({ response }) => fieldFlag("response", response!));
  const remedy =
    choices.length > 0 ? `Pass ${choices.join(" or ")}.` : "If it holds rollouts, pass --field response=PATH.";
  return { sentence: `It is not clear which field holds the responses. ${remedy}` };
}
