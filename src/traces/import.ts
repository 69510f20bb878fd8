import { readdirSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../common/errors";
import { isFolder } from "../common/files";
import { counted, excerpt, naturalOrder } from "../common/text";
import { assembleTrace, NewerFormatError } from "./assemble";
import { FORMATS } from "./formats";
import { GroupNamer } from "./group-names";
import { Layout, type LayoutOptions } from "./layout";
import { readRecords, type JsonObject } from "./records";
import type { Trace } from "./trace";

export interface ImportedTrace {
  trace: Trace;
  /** "file.jsonl, line 3". */
  place: string;
}

type Warn = (message: string) => void;

const MAX_LISTED_PROBLEMS = 20;

/** A folder stands for its JSON Lines files in the order of their steps, less the runs that we wrote there. */
export function expandInputs(paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    if (!isFolder(path)) return [path];
    const files = readdirSync(path).filter((name) => name.endsWith(".jsonl") && !name.endsWith(".merci.jsonl"));
    if (files.length === 0) throw new UserError(`${path} holds no .jsonl files of rollouts. Name a file instead.`);
    return files.sort(naturalOrder).map((name) => join(path, name));
  });
}

function unrecognised(record: JsonObject): string {
  return `no response was found among its keys (${excerpt(Object.keys(record).join(", "), 160)})`;
}

async function* importFile(
  path: string,
  options: LayoutOptions,
  namer: GroupNamer,
  warn: Warn,
): AsyncGenerator<ImportedTrace> {
  const candidates = Layout.candidates(options);
  const problems: string[] = [];
  const unfilled = new Set(Object.keys(options.fields ?? {}));
  let layout: Layout | undefined;
  let imported = 0;
  let ungrouped = 0;
  namer.startFile(path);

  for await (const read of readRecords(path)) {
    if ("problem" in read) {
      problems.push(`${read.place}: ${read.problem}`);
      continue;
    }
    layout ??= candidates.find((candidate) => candidate.recognises(read.record));
    const everyChoice = layout?.choices(read.record) ?? [];
    if (everyChoice.length === 0) problems.push(`${read.place}: ${unrecognised(read.record)}`);
    for (const [index, choices] of everyChoice.entries()) {
      const place = choices.length > 0 ? `${read.place}, response ${index + 1}` : read.place;
      try {
        const extract = layout!.extract(read.record, choices);
        const trace = assembleTrace(extract, namer.nameOf(extract, read.position));
        for (const [name, value] of Object.entries(extract.fields)) if (value !== undefined) unfilled.delete(name);
        const hasPrompt = (trace.prompt ?? trace.messages ?? trace.prompt_ids) !== undefined;
        if (!hasPrompt && extract.fields.group === undefined && choices.length === 0) ungrouped++;
        imported++;
        yield { trace, place: `${path}, ${place}` };
      } catch (error) {
        if (error instanceof NewerFormatError) throw new UserError(`${path}: ${error.message}. Update Merci Lens.`);
        if (!(error instanceof UserError)) throw error;
        problems.push(`${place}: ${error.message}`);
      }
    }
  }

  if (imported === 0) {
    if (problems.length === 0) throw new UserError(`${path} is empty: it holds no traces.`);
    throw new UserError(
      `${path} holds no usable trace; ${problems[0]}. It should be JSON Lines in one of the formats ` +
        `${FORMATS.map(({ name }) => name).join(", ")}; for another layout, pass --field response=PATH.`,
    );
  }
  for (const problem of problems.slice(0, MAX_LISTED_PROBLEMS)) warn(`${path}, ${problem}. Skipped.`);
  if (problems.length > 0)
    warn(`${path}: ${counted(problems.length, "record")} skipped, ${counted(imported, "trace")} read.`);
  for (const name of unfilled) warn(`${path}: no record has a value at "${options.fields?.[name]}" for ${name}.`);
  if (ungrouped > 1) {
    warn(
      `${path}: ${counted(ungrouped, "trace")} have neither a prompt nor a group, so each step's are one group. ` +
        "If that is wrong, pass --field prompt=PATH or --field group=PATH.",
    );
  }
}

/** The traces of users' files, in order. A bad record is a warning; a file with no usable one is an error. */
export async function* streamTraces(
  paths: readonly string[],
  options: LayoutOptions,
  warn: Warn,
): AsyncGenerator<ImportedTrace> {
  const namer = new GroupNamer();
  for (const path of expandInputs(paths)) yield* importFile(path, options, namer, warn);
}

export async function importTraces(
  paths: readonly string[],
  options: LayoutOptions,
  warn: Warn,
): Promise<ImportedTrace[]> {
  const traces: ImportedTrace[] = [];
  for await (const imported of streamTraces(paths, options, warn)) traces.push(imported);
  return traces;
}
