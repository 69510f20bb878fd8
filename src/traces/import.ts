import { dirname } from "node:path";
import { UserError } from "../common/errors";
import { isFolder } from "../common/files";
import { rankedSuggestions } from "./fields/advice";
import { FileImport, type ImportedTrace } from "./files/file-import";
import {
  expandInputs,
  isNamedByStep,
  isRunFile,
  listFolder,
  noRolloutsIn,
  stepInName,
  type Preference,
} from "./files/folders";
import { GroupNames, type GroupNamer } from "./groups/group-names";
import { isObject, type JsonObject } from "./containers/json";
import { RecordLayout, type LayoutOptions } from "./formats/record-layout";
import { MAX_OPENING_PROBLEMS } from "./containers/limits";
import { NEEDS_FIELDS } from "./formats/recognise";
import { readRecords } from "./containers/records";
import { RewardRule } from "./rewards/reward-rule";
import { InputChanged, Snapshot } from "./files/snapshot";
import type { Suggestions } from "./fields/suggest";
import { RECORDS_TO_SUGGEST_FROM } from "./files/record-counts";
import { rowsInside } from "./containers/wrappers";

export { expandInputs, InputChanged, NEEDS_FIELDS, type ImportedTrace };
export type { Suggestion, Suggestions } from "./fields/suggest";

export interface ImportOptions extends LayoutOptions {
  /** Which kind a folder stands for where it has both. By default, its rollouts. */
  prefer?: Preference | undefined;
  /** A trainer is still writing: what is not whole yet is left for a later `read`. */
  following?: boolean | undefined;
}

type Warn = (message: string) => void;

interface Followed {
  file: FileImport;
  snapshot: Snapshot;
  /** Read up to where the snapshot saw it end. */
  isRead: boolean;
  /** How many of its first traces the shortcut took. */
  taken: number;
}

const countOf = ({ file, taken }: Followed): number => Math.max(file.recordCounts.imported, taken);

/** What an import has to say of a file. A note holds for other files too, and is said once. */
export interface Remarks {
  notes: string[];
  warnings: string[];
}

/**
 * Takes a file's first traces by some quicker way, and names their groups with the namer. With remarks, it has taken
 * them all. `upcoming` are the files that it will be offered next.
 */
export type Shortcut = (
  path: string,
  upcoming: readonly string[],
  namer: GroupNamer,
) => Promise<{ traces: number; steps: (number | null)[]; remarks: Remarks | null }>;

/** The traces of users' files, in order. A bad record is a warning; a file with no usable one is an error. */
export class Importer {
  /** For each of `paths`, which may name one file twice. */
  private readonly followed: Map<string, Followed>[];
  private readonly groupNames = new GroupNames();
  private readonly rewardRules = new Map<string, RewardRule>();
  /** Each with the folder of the runs that hold it. */
  private readonly scoredSteps = new Set<string>();
  private readonly said = new Set<string>();

  constructor(
    private readonly paths: readonly string[],
    private readonly options: ImportOptions,
    private readonly warn: Warn,
    private readonly shortcut?: Shortcut,
  ) {
    // Wrong options are refused before any file is blamed for them.
    RecordLayout.candidates(options);
    this.followed = paths.map(() => new Map<string, Followed>());
  }

  /** Everything at first, and later what is new. Calls must not overlap. */
  async *read(): AsyncGenerator<ImportedTrace> {
    const inputs = this.paths.map((path, index) => ({ path, known: this.followed[index]!, files: this.filesOf(path) }));
    for (const { files, known } of inputs) this.noticeChanges(files, known);
    for (const { path, files, known } of inputs) {
      const refusals: UserError[] = [];
      const hasRuns = files.some(isRunFile) && !files.includes(path);
      for (const file of files) {
        if (hasRuns && !isRunFile(file) && isNamedByStep(file) && this.isScored(file, files)) continue;
        try {
          const noteStep = (step: number | null | undefined): void => {
            if (hasRuns && isRunFile(file)) this.noteScored(file, step ?? undefined, known);
          };
          if (!known.has(file)) (await this.begin(file, files, known)).forEach(noteStep);
          for await (const imported of this.readFile(known.get(file)!)) {
            noteStep(imported.trace.step);
            yield imported;
          }
        } catch (error) {
          if (!(error instanceof UserError) || !known.has(file) || countOf(known.get(file)!) > 0) throw error;
          if (this.options.following && error.kind !== NEEDS_FIELDS) this.waitFor(file, error.message);
          // A run's folder holds other things too, such as its metrics.
          else if (file !== path && !isNamedByStep(file)) refusals.push(error);
          else throw error;
          known.get(file)!.isRead = true;
        }
      }
      if (refusals[0] && ![...known.values()].some(countOf)) {
        if (!this.options.following || refusals.length === files.length) throw refusals[0];
      }
      for (const { message } of refusals) this.once(`Left out: ${message}`, `left out ${message.split(" holds ")[0]}`);
    }
  }

  private isScored(rollouts: string, files: readonly string[]): boolean {
    return this.scoredSteps.has(`${dirname(files[0]!)} ${stepInName(rollouts)}`);
  }

  /** A run stands for the steps that it holds, and for the one that it is named after. */
  private noteScored(run: string, held: number | undefined, known: Map<string, Followed>): void {
    for (const step of [held, isNamedByStep(run) ? stepInName(run) : undefined]) {
      if (step === undefined || this.scoredSteps.has(`${dirname(run)} ${step}`)) continue;
      this.scoredSteps.add(`${dirname(run)} ${step}`);
      const shown = [...known.keys()].find(
        (file) => !isRunFile(file) && isNamedByStep(file) && stepInName(file) === step,
      );
      if (shown) throw new InputChanged(`${shown} has been scored since it was read. Open it again.`);
    }
  }

  private filesOf(path: string): string[] {
    if (!isFolder(path)) return [path];
    const files = listFolder(path, this.options.prefer ?? "rollouts", (message) =>
      this.once(message, `others ${path}`),
    );
    if (files.length > 0) return files;
    if (!this.options.following) throw noRolloutsIn(path);
    this.once(`${path} holds no rollouts yet.`);
    return [];
  }

  private noticeChanges(files: readonly string[], known: Map<string, Followed>): void {
    const listed = new Set(files);
    for (const [path, followed] of known) {
      const change = listed.has(path) ? followed.snapshot.change() : "gone";
      if (change === "none") continue;
      if (countOf(followed) === 0) known.delete(path);
      else if (change !== "grown" || followed.file.rows.isOneRecord) {
        throw new InputChanged(`${path} has ${change} since it was read. Open it again.`);
      } else Object.assign(followed, { snapshot: new Snapshot(path), isRead: false });
    }
  }

  /** Gives the steps of the traces that the shortcut took. */
  private async begin(
    path: string,
    files: readonly string[],
    known: Map<string, Followed>,
  ): Promise<(number | null)[]> {
    // A note on one step's file holds for the others, and is not repeated for them.
    const note = (message: string): void => this.once(`${path}: ${message}.`, message);
    const file = new FileImport(path, this.options, this.groupNames, this.rewardRuleFor(path), note);
    const followed = { file, snapshot: new Snapshot(path), isRead: false, taken: 0 };
    known.set(path, followed);
    if (!this.shortcut) return [];
    // Rollouts may yet turn out to have been scored, and then they are not read.
    const upcoming = files.slice(files.indexOf(path) + 1).filter((other) => isRunFile(other) === isRunFile(path));
    const { traces, steps, remarks } = await this.shortcut(
      path,
      upcoming.filter((other) => !known.has(other)),
      file.namer,
    );
    Object.assign(followed, { taken: traces, isRead: remarks !== null });
    remarks?.notes.forEach(note);
    remarks?.warnings.forEach((warning) => this.warn(warning));
    return steps;
  }

  private async *readFile(followed: Followed): AsyncGenerator<ImportedTrace> {
    const { file, taken, isRead } = followed;
    const { path } = file;
    if (isRead) return;
    if (file.recordCounts.imported === 0) file.namer.release();
    let toPass = Math.max(0, taken - file.recordCounts.imported);
    for await (const { trace, place } of file.read()) if (toPass-- <= 0) yield { trace, file: path, place };
    if (file.rows.unfinished) this.waitFor(path, `${path}, ${file.rows.unfinished}.`);
    if (file.recordCounts.imported === 0) throw file.recordCounts.refusal();
    followed.isRead = true;
    file.report(this.warn);
  }

  /** The steps of one run share a rule. Other files may hold different tasks, with rewards of their own. */
  private rewardRuleFor(path: string): RewardRule {
    const owner = isNamedByStep(path) ? dirname(path) : path;
    const rule = this.rewardRules.get(owner) ?? new RewardRule(this.options.rewardWeights);
    this.rewardRules.set(owner, rule);
    return rule;
  }

  private waitFor(path: string, cause: string): void {
    this.once(`${cause} It is read again when it changes.`, `waiting ${path}`);
  }

  private once(message: string, key = message): void {
    if (!this.said.has(key)) this.warn(message);
    this.said.add(key);
  }
}

export function streamTraces(
  paths: readonly string[],
  options: ImportOptions,
  warn: Warn,
): AsyncGenerator<ImportedTrace> {
  return new Importer(paths, options, warn).read();
}

export async function importTraces(
  paths: readonly string[],
  options: ImportOptions,
  warn: Warn,
): Promise<ImportedTrace[]> {
  const traces: ImportedTrace[] = [];
  for await (const imported of streamTraces(paths, options, warn)) traces.push(imported);
  return traces;
}

/** The likely `--field` paths for a file, or for a folder's first, best first. References come last, and marked. */
export async function suggestFields(path: string): Promise<Suggestions> {
  const files = expandInputs([path]);
  const records: JsonObject[] = [];
  const columns = RecordLayout.columnsOf(RecordLayout.candidates({}));
  for await (const read of readRecords(files.find(isNamedByStep) ?? files[0]!, { columns })) {
    const rows = "record" in read ? (rowsInside(read.record) ?? [read.record]) : [];
    records.push(...rows.filter(isObject).slice(0, RECORDS_TO_SUGGEST_FROM));
    if (records.length >= RECORDS_TO_SUGGEST_FROM || read.position >= MAX_OPENING_PROBLEMS) break;
  }
  return rankedSuggestions(records);
}
