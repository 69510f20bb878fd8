import { dirname, relative } from "node:path";
import { UserError } from "../common/errors";
import { worded, type Message } from "../common/remedies";
import { counted } from "../common/text";
import { rankedSuggestions } from "./fields/advice";
import { FileCopies } from "./files/file-copies";
import { FileImport, type FileOptions, type ImportedTrace } from "./files/file-import";
import { firstRecordsOf } from "./files/first-records";
import { Ledger, LedgerFile } from "./files/ledger";
import { folderOfSteps, isNamedByStep, isResultFile } from "./files/names";
import { RepeatedBatches } from "./files/repeated-batches";
import { rolloutOf, type Rollout } from "./files/rollout-key";
import { expandInputs, filesOfRun, noRolloutsIn, type MayRead, type Preference, type RunFile } from "./files/run-files";
import { GroupNames, type GroupNamer } from "./groups/group-names";
import { RecordLayout, type LayoutOptions } from "./formats/record-layout";
import { NEEDS_FIELDS } from "./formats/recognise";
import { RewardRule } from "./rewards/reward-rule";
import { InputChanged, Snapshot } from "./files/snapshot";
import type { Suggestions } from "./fields/suggest";

export { expandInputs, InputChanged, NEEDS_FIELDS, type ImportedTrace };
export type { Suggestion, Suggestions } from "./fields/suggest";

export interface ImportOptions extends LayoutOptions {
  /** With "runs", scored and graded files are read too, and each copy of a rollout is given with its `copyOf`. */
  prefer?: Preference | undefined;
  /** A trainer is still writing: what is not whole yet is left for a later `read`. */
  following?: boolean | undefined;
  /** Which of a run's two sets of rollouts to read. By default, those of training. */
  set?: "training" | "validation" | undefined;
  /** Limits which files of a folder, or beside it, are read. The caller checks the paths that it names. */
  mayRead?: MayRead | undefined;
}

type Warn = (message: Message) => void;

interface Followed<Item extends Rollout> {
  file: FileImport;
  entry: LedgerFile;
  copies: FileCopies<Item>;
  snapshot: Snapshot;
  /** Read up to where the snapshot saw it end. */
  isRead: boolean;
  /** How many of its first traces were scanned. */
  scanned: number;
}

const countOf = ({ file, scanned }: Pick<Followed<Rollout>, "file" | "scanned">): number =>
  Math.max(file.recordCounts.imported, scanned);

/** What an import has to say of a file. A note holds for other files too, and is said once. */
export interface Remarks {
  notes: Message[];
  warnings: Message[];
}

export interface FileToRead {
  path: string;
  options: FileOptions;
  rewardRule: RewardRule;
}

/** A file's next traces or, once all of them have been given, its remarks. */
export type Scanned<Item> = { items: Item[]; hasRewardColumns: boolean } | { remarks: Remarks };

/** Makes the items that stand for traces in an import. */
export interface ItemSource<Item> {
  /** `time` is when the trace's file was last written. */
  itemOf(imported: ImportedTrace, path: string, time: number): Item;
  /** A quicker way to a file's first traces, whose groups it names with the namer. `upcoming` are the files that follow. */
  scan?:
    | ((file: FileToRead, upcoming: readonly FileToRead[], namer: GroupNamer) => AsyncIterable<Scanned<Item>>)
    | undefined;
}

/** The traces of users' files, each rollout once. A bad record is a warning; a file with no usable one is an error. */
export class Importer<Item extends Rollout> {
  /** Whether the paths held validation rollouts too, when they were last read. */
  hasValidation = false;
  private readonly followed = new Map<string, Followed<Item>>();
  private readonly ledger = new Ledger();
  private readonly batches = new Map<string, RepeatedBatches<Item>>();
  private readonly groupNames = new GroupNames();
  private readonly rewardRules = new Map<string, RewardRule>();
  private readonly said = new Set<string>();

  constructor(
    private readonly paths: readonly string[],
    private readonly options: ImportOptions,
    private readonly warn: Warn,
    private readonly source: ItemSource<Item>,
  ) {
    // Wrong options are refused before any file is blamed for them.
    RecordLayout.candidates(options);
  }

  /** Everything at first, and later what is new. Calls must not overlap. */
  async *read(): AsyncGenerator<Item[]> {
    const files = this.listFiles();
    this.noticeChanges(files);
    const toRead = files.map((file): FileToRead => {
      const options = this.optionsFor(file, files);
      return { path: file.path, options, rewardRule: this.rewardRuleFor(file, options) };
    });
    const refusals = new Map<RunFile, UserError>();
    for (const [at, file] of files.entries()) {
      const { path, input } = file;
      try {
        const scan = this.followed.has(path) ? undefined : this.begin(file, toRead[at]!, toRead.slice(at + 1));
        yield* this.readFile(this.followed.get(path)!, scan);
      } catch (error) {
        const followed = this.followed.get(path);
        if (!(error instanceof UserError) || error instanceof InputChanged || !followed || countOf(followed) > 0)
          throw error;
        if (this.options.following && error.kind !== NEEDS_FIELDS) this.waitFor(path, error.parts);
        // A run's folder holds other things too, such as its metrics. A scored dump shows through its result.
        else if (path !== input && (!isNamedByStep(path) || files.some(({ source }) => source === path)))
          refusals.set(file, error);
        else throw error;
        followed.isRead = true;
      }
    }
    this.report(refusals, files);
  }

  private listFiles(): RunFile[] {
    const { prefer = "rollouts", set = "training", following, mayRead } = this.options;
    const warn = (message: string, key: string): void => {
      if (set === "training") this.once(message, key);
    };
    const { training, validation } = filesOfRun(this.paths, prefer, warn, mayRead);
    const inputs = new Set([...training, ...validation].map(({ input }) => input));
    for (const path of this.paths) {
      if (inputs.has(path) || filesOfRun([path], prefer).training.length > 0) continue;
      if (!following) throw noRolloutsIn(path);
      this.once(`${path} holds no rollouts yet.`);
    }
    this.hasValidation = validation.length > 0;
    if (validation[0] && prefer === "rollouts") {
      this.once(
        `${counted(validation.length, "file")} of validation rollouts, such as ${validation[0].path}, ` +
          `${validation.length > 1 ? "are" : "is"} left out. To use validation rollouts, name them alone.`,
        "validation",
      );
    }
    return set === "training" ? training : validation;
  }

  /** Results are in our own format, whatever layout the user gave for the dumps beside them. */
  private optionsFor({ path, step }: RunFile, files: readonly RunFile[]): FileOptions {
    const { format, fields, rewardWeights, filter, wholeEpisode, following } = this.options;
    const isOurs = isResultFile(path) && files.some((other) => !isResultFile(other.path));
    return { ...(!isOurs && { format, fields, rewardWeights, filter, wholeEpisode }), step, following };
  }

  private noticeChanges(files: readonly RunFile[]): void {
    const listed = new Map(files.map((file) => [file.path, file]));
    for (const [path, followed] of this.followed) {
      const { entry, snapshot, file } = followed;
      const now = listed.get(path);
      const change = !now ? "gone" : now.step === entry.file.step ? snapshot.change() : "got a step";
      if (change === "none") continue;
      if (countOf(followed) === 0) this.followed.delete(path);
      // Whether a file is a copy depends on all of it.
      else if (change !== "grown" || file.rows.isOneRecord || entry.hasMatches) throw changed(path, change);
      else Object.assign(followed, { snapshot: new Snapshot(path), isRead: false });
    }
  }

  private begin(
    runFile: RunFile,
    toRead: FileToRead,
    upcoming: readonly FileToRead[],
  ): AsyncIterable<Scanned<Item>> | undefined {
    const { path, options, rewardRule } = toRead;
    const file = new FileImport(path, options, this.groupNames, rewardRule, (message) => this.note(path, message));
    const entry = new LedgerFile(this.ledger, runFile);
    const copies = new FileCopies<Item>(entry);
    this.followed.set(path, { file, entry, copies, snapshot: new Snapshot(path), isRead: false, scanned: 0 });
    return this.source.scan?.(
      toRead,
      upcoming.filter((other) => !this.followed.has(other.path)),
      file.namer,
    );
  }

  private async *readFile(followed: Followed<Item>, scan?: AsyncIterable<Scanned<Item>>): AsyncGenerator<Item[]> {
    const { file, entry, copies, isRead } = followed;
    const { path } = file;
    if (isRead) return;
    const [owner, hasGrown] = [ownerOf(entry.file), entry.size > 0];
    const batches = this.batches.get(owner) ?? this.batches.set(owner, new RepeatedBatches()).get(owner)!;
    let remarks: Remarks | undefined;
    for await (const read of this.newItems(followed, scan)) {
      if ("remarks" in read) (remarks = read.remarks).notes.forEach((message) => this.note(path, message));
      else {
        const items = read.hasRewardColumns ? read.items.flatMap((item) => [...batches.take(item)]) : read.items;
        yield this.sorted(items, followed, hasGrown);
      }
    }
    yield this.sorted([...batches.release()], followed, hasGrown);
    for (const step of batches.repeatedSteps.splice(0)) {
      entry.holdStep(step);
      this.once(`${path}: a batch was logged again at later steps, and counts only at its first.`, "logged again");
    }
    for (const item of copies.release()) if (this.isGiven(item)) yield [item];
    if (file.rows.unfinished) this.waitFor(path, `${path}, ${file.rows.unfinished}.`);
    if (countOf(followed) === 0) throw file.recordCounts.refusal();
    followed.isRead = true;
    if (remarks) remarks.warnings.forEach((warning) => this.warn(warning));
    else file.report(this.warn);
    this.reportStale(entry);
    if (copies.repeats !== undefined && !isResultFile(path) && !isResultFile(copies.repeats))
      this.once(`${path} repeats rollouts of ${relative(dirname(path), copies.repeats)}. Each counts once.`);
  }

  /** From the scan for as far as that goes, and then from the file itself. */
  private async *newItems(
    followed: Followed<Item>,
    scan?: AsyncIterable<Scanned<Item>>,
  ): AsyncGenerator<Scanned<Item>> {
    const { file, snapshot } = followed;
    for await (const read of scan ?? []) {
      if ("items" in read) followed.scanned += read.items.length;
      yield read;
      if ("remarks" in read) return;
    }
    if (file.recordCounts.imported === 0) file.namer.release();
    let toPass = followed.scanned - file.recordCounts.imported;
    for await (const imported of file.read()) {
      if (toPass-- > 0) continue;
      const items = [this.source.itemOf(imported, file.path, snapshot.time)];
      yield { items, hasRewardColumns: file.rows.layout!.format.hasRewardColumns ?? false };
    }
  }

  /** Those that are known by now to count or to be copies. */
  private sorted(items: readonly Item[], { file, entry, copies }: Followed<Item>, hasGrown: boolean): Item[] {
    const given: Item[] = [];
    for (const item of items) {
      const sorted = copies.take(item);
      if (!sorted && hasGrown && entry.hasMatches) throw changed(file.path, "grown");
      if (sorted && this.isGiven(sorted)) given.push(sorted);
    }
    return given;
  }

  private isGiven({ copyOf }: Item): boolean {
    return copyOf === undefined || this.options.prefer === "runs";
  }

  /** The steps of one run share a rule. Other files may hold different tasks, with rewards of their own. */
  private rewardRuleFor(file: RunFile, { rewardWeights }: FileOptions): RewardRule {
    if (isResultFile(file.path)) return new RewardRule(rewardWeights);
    const owner = ownerOf(file);
    return this.rewardRules.get(owner) ?? this.rewardRules.set(owner, new RewardRule(rewardWeights)).get(owner)!;
  }

  /** An input none of whose files could be read is an error. */
  private report(refusals: Map<RunFile, UserError>, files: readonly RunFile[]): void {
    for (const [{ input, path }, error] of refusals) {
      const own = files.filter((file) => file.input === input && file.role !== "result beside");
      const isUnread = !own.some((file) => countOf(this.followed.get(file.path)!) > 0);
      if (isUnread && (!this.options.following || own.every((file) => refusals.has(file)))) throw error;
      this.once(["Left out: ", error.parts], `left out ${path.replace(/\d+/g, "#")}`);
    }
  }

  private reportStale({ stale, file }: LedgerFile): void {
    if (stale === 0) return;
    this.once(
      `${file.path} has ${counted(stale, "trace")} that ${stale > 1 ? "match" : "matches"} none of the rollouts as they are now, so ` +
        `${stale > 1 ? "those are" : "that is"} not shown. To see all of that file, open it alone.`,
    );
  }

  /** A note on one step's file holds for the others, and is not repeated for them. */
  private note(path: string, message: Message): void {
    this.once([`${path}: `, message, "."], worded(message, "terminal"));
  }

  private waitFor(path: string, cause: Message): void {
    this.once([cause, " It is read again when it changes."], `waiting ${path}`);
  }

  private once(message: Message, key = worded(message, "terminal")): void {
    if (!this.said.has(key)) this.warn(message);
    this.said.add(key);
  }
}

const changed = (path: string, change: string): InputChanged =>
  new InputChanged(`${path} has ${change} since it was read. Open it again.`);

/** What the files of one run's steps have in common. */
const ownerOf = ({ path, step }: RunFile): string =>
  (step !== undefined || isNamedByStep(path) ? folderOfSteps(path) : null) ?? path;

export async function* streamTraces(
  paths: readonly string[],
  options: ImportOptions,
  warn: Warn,
): AsyncGenerator<ImportedTrace> {
  const itemOf = (imported: ImportedTrace): ImportedTrace & Rollout => ({ ...imported, ...rolloutOf(imported.trace) });
  for await (const items of new Importer(paths, options, warn, { itemOf }).read())
    for (const { trace, place, group } of items) yield { trace: Object.assign(trace, { group }), place };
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
  return rankedSuggestions(await firstRecordsOf(path));
}
