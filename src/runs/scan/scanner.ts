import { range } from "d3-array";
import { statSync } from "node:fs";
import { fingerprint } from "../../common/digest";
import { sum } from "../../merci/statistics";
import type { LedgerFile } from "../../traces/files/ledger";
import type { GroupNamer } from "../../traces/groups/group-names";
import type { FileToRead, Remarks, Shortcut } from "../../traces/import";
import type { GroupOutline } from "../run";
import { HOLDS } from "../line-facts";
import { settingsKey, type Wanted } from "../summaries";
import type { Line } from "../trace-places";
import { fileKeyOf, indexEntry, promptsEntry, readEntry, summariesEntry, sweepCache } from "./cache";
import { LinesInPlace } from "./lines-in-place";
import { ScanPool, THREADS, type Scan } from "./pool";
import type { IndexPart, ScanMessage, ScannedSummary } from "./protocol";

/** A smaller run is read sooner than a thread starts. */
const FEWEST_BYTES = 2e6;
const FILES_AHEAD = 2 * THREADS;

/** The run that scanned traces are added to. */
export interface ScanTarget {
  /** Takes note of a part's faults and shards. */
  notePart(path: string, part: IndexPart): void;
  /** Gives the place of the group with this name and step, which it begins if there is none. */
  groupFor(name: string, step: number | null, promptKey: string, isNew: boolean): number;
  /** Gives their places in the run. */
  addRollouts(lines: [group: number, line: Line][]): number[];
  attachCopies(lines: [rollout: number, line: Line][]): void;
  /** The group that consists of just these traces, each of them just as this file has it. */
  groupOfJust(traces: readonly number[], file: LinesInPlace): GroupOutline | undefined;
}

interface ScannedFile {
  lines: LinesInPlace;
  key: string;
  isScored: boolean;
  /** For each of the file's groups, the places in the run of its traces. */
  groups: number[][];
}

type PlacedGroup = Pick<GroupOutline, "index" | "name" | "step">;

const NOTHING = { traces: 0, remarks: null };

function lineAt({ lines: columns }: IndexPart, at: number, file: LinesInPlace): Line {
  const { offset, length, reward, seen, earned, outcome, holds } = columns;
  return {
    ...{ file, time: file.time, offset: offset[at]!, length: length[at]! },
    ...{ reward: reward[at]!, seen: seen[at]!, earned: earned[at]!, outcome: outcome[at]!, holds: holds[at]! },
  };
}

const partsIn = (messages: readonly ScanMessage[]): IndexPart[] =>
  messages.flatMap((message) => (message.type === "index" ? message.part : []));

/**
 * What a whole file's lines are to the run: all new rollouts, or all results, each for the rollout at the place given
 * or for none. Anything between is "mixed", and is left to the importer.
 */
function fitOf(messages: readonly ScanMessage[], entry: LedgerFile): "new" | "mixed" | (number | null)[] {
  const parts = partsIn(messages);
  const groups = parts.flatMap((part) => part.groups);
  const steps = parts.flatMap(({ lines }) => lines.group.map((group) => groups[group]!.step ?? null));
  const keys = parts.flatMap(({ lines }) => lines.key);
  const originals = keys.map((key, at) => entry.match(steps[at]!, key));
  if (originals.every((original, at) => !original && !entry.isStaleAt(steps[at]!))) return "new";
  const isResult = originals.every((original, at) =>
    original ? entry.isResultOf(original) : entry.isStaleAt(steps[at]!),
  );
  const end = messages.at(-1);
  if (!isResult || end?.type !== "end" || !end.remarks) {
    entry.forgetMatches();
    return "mixed";
  }
  return originals.map((original, at) => original?.index ?? (entry.addStale(steps[at]!, keys[at]!), null));
}

interface Source {
  file: ScannedFile;
  messages: Scan | ScanMessage[];
}

function stop({ messages }: Source): void {
  if (!Array.isArray(messages)) messages.destroy();
}

/** Messages name a file as it was given, so those that were kept under another spelling of its path will not do. */
function isFor(path: string, messages: readonly ScanMessage[]): boolean {
  const said = messages.flatMap((one) =>
    one.type === "index" ? one.part.faults : one.type === "end" ? one.remarks!.warnings : [],
  );
  return said.every((message) => message.startsWith(path));
}

/** Weighted rewards depend on more than one file. */
function mayScan({ path, options }: FileToRead): boolean {
  return (
    /\.(?:jsonl|ndjson)$/i.test(path) &&
    !options.rewardWeights &&
    (statSync(path, { throwIfNoEntry: false })?.isFile() ?? false)
  );
}

/** Brings in the files whose traces can be read in place: from the cache, or else through threads. */
export class Scanner {
  private readonly pool: ScanPool;
  private readonly ahead = new Map<string, Source>();
  private readonly files: ScannedFile[] = [];
  private readonly promptKeys = new Map<string, string>();
  private bytesOffered = 0;
  private hasSwept = false;
  /** The first group that the file which is being scanned has begun. */
  pendingFrom = Infinity;

  constructor(
    folder: string,
    private readonly target: ScanTarget,
    private readonly wanted: Wanted | undefined,
  ) {
    this.pool = new ScanPool(folder);
  }

  readonly take: Shortcut = async (file, upcoming, namer, entry) => {
    const { path } = file;
    const next = [file, ...(this.bytesOffered < FEWEST_BYTES ? upcoming : upcoming.slice(0, FILES_AHEAD))].filter(
      mayScan,
    );
    const sizeOf = (one: FileToRead): number => statSync(one.path).size;
    if (next[0] !== file) return NOTHING;
    const isLarge = this.bytesOffered >= FEWEST_BYTES || this.bytesOffered + sum(next.map(sizeOf)) >= FEWEST_BYTES;
    this.bytesOffered += sizeOf(file);
    if (!isLarge) return NOTHING;

    const early = this.ahead.get(path);
    if (early && !early.file.lines.isAsFirstSeen) {
      stop(early);
      this.ahead.delete(path);
    }
    for (const one of next.slice(0, FILES_AHEAD))
      if (!this.ahead.has(one.path)) this.ahead.set(one.path, this.indexOf(one));
    const source = this.ahead.get(path)!;
    this.ahead.delete(path);
    try {
      return await this.adopt(source, namer, entry);
    } finally {
      this.pendingFrom = Infinity;
    }
  };

  private indexOf({ path, options }: FileToRead): Source {
    const file = { lines: new LinesInPlace(path, options), key: fileKeyOf(path, options), isScored: false, groups: [] };
    return { file, messages: this.cachedIndex(file.key, path) ?? this.scan(file.lines, this.wanted) };
  }

  private cachedIndex(fileKey: string, path: string): ScanMessage[] | null {
    const index = readEntry(indexEntry(fileKey));
    if (!index || !isFor(path, index)) return null;
    const hasNew = index.some(
      (one) => one.type === "index" && one.part.groups.some(({ prompt }) => !this.promptKeys.has(prompt)),
    );
    const prompts = hasNew ? readEntry(promptsEntry(fileKey)) : [];
    return prompts && [...prompts.slice(0, -1), ...index];
  }

  private scan({ path, options }: LinesInPlace, wanted: Wanted | undefined): Scan {
    if (!this.hasSwept) sweepCache();
    this.hasSwept = true;
    const named = wanted ? { name: wanted.summaries.summariser.name, settings: wanted.settings } : null;
    return this.pool.scan({ path, options, wanted: named });
  }

  /** A run's first file is taken as it is scanned. A later one may repeat others, which shows only at its end. */
  private async adopt({ file, messages }: Source, namer: GroupNamer, entry: LedgerFile): ReturnType<Shortcut> {
    const whole: ScanMessage[] = [];
    if (!entry.isFirst) for await (const message of messages) whole.push(message);
    const fit = fitOf(whole, entry);
    if (fit === "mixed") return NOTHING;
    const groups: PlacedGroup[] = [];
    let [traces, remarks]: [number, Remarks | null] = [0, null];
    for await (const message of entry.isFirst ? messages : whole) {
      if (message.type === "end") remarks = message.remarks;
      else if (message.type === "prompts")
        for (const [id, key] of message.keys) this.promptKeys.set(id, this.promptKeys.get(id) ?? key);
      else if (message.type === "summaries") this.putSummaries(file, message.summaries, this.wanted!);
      else {
        const { part } = message;
        file.lines.format = part.format;
        file.isScored ||= part.lines.holds.some((holds) => holds & HOLDS.scores);
        this.target.notePart(file.lines.path, part);
        const lines = range(part.lines.key.length).map((at) => lineAt(part, at, file.lines));
        const places =
          fit === "new" ? this.addPart(part, lines, groups, namer, entry) : fit.slice(traces, traces + lines.length);
        if (fit !== "new")
          this.target.attachCopies(places.flatMap((place, at) => (place === null ? [] : [[place, lines[at]!]])));
        places.forEach((place, at) => (file.groups[part.lines.group[at]!] ??= []).push(place ?? -1));
        traces += lines.length;
      }
    }
    if (traces > 0) {
      file.lines.refuseIfChanged();
      this.files.push(file);
    }
    return { traces, remarks: file.lines.isAsFirstSeen ? remarks : null };
  }

  private addPart(
    part: IndexPart,
    lines: Line[],
    groups: PlacedGroup[],
    namer: GroupNamer,
    entry: LedgerFile,
  ): number[] {
    for (const scanned of part.groups) {
      const [name, step] = [namer.claim(scanned), scanned.step ?? null];
      const index = this.target.groupFor(name, step, this.promptKeys.get(scanned.prompt)!, !scanned.joinKey);
      groups.push({ index, name, step });
      this.pendingFrom = Math.min(this.pendingFrom, index);
    }
    const own = part.lines.group.map((group) => groups[group]!);
    own.forEach(({ step, name }, at) => entry.add(step, part.lines.key[at]!, name));
    return this.target.addRollouts(lines.map((line, at) => [own[at]!.index, line]));
  }

  private putSummaries(
    { groups, lines }: ScannedFile,
    all: readonly ScannedSummary[],
    { summaries, settings }: Wanted,
  ): void {
    for (const [place, size, summary] of all) {
      const group = groups[place]?.length === size ? this.target.groupOfJust(groups[place], lines) : undefined;
      if (group) summaries.put(group, settings, summary);
    }
  }

  /** Fills in the summaries that are cached, and scans again each file in which most are lacking. It yields as it goes. */
  async *summarise(
    wanted: Wanted,
    isLacking: (group: GroupOutline) => boolean,
    signal?: AbortSignal,
  ): AsyncGenerator<void> {
    const { summariser } = wanted.summaries;
    const toScan: ScannedFile[] = [];
    for (const file of [...this.files]) {
      const groups = file.groups.flatMap((traces) => this.target.groupOfJust(traces, file.lines) ?? []);
      const lacking = groups.filter(isLacking).length;
      if (lacking === 0) continue;
      const settings = settingsKey(summariser, wanted.settings, file.isScored);
      const cached = readEntry(summariesEntry(file.key, summariser.name, settings));
      for (const one of cached ?? []) if (one.type === "summaries") this.putSummaries(file, one.summaries, wanted);
      if (!cached && lacking > file.groups.length / 2) toScan.push(file);
      yield;
    }
    const scans: Scan[] = [];
    const stopAll = (): void => scans.forEach((scan) => scan.destroy());
    signal?.addEventListener("abort", stopAll);
    try {
      for (const [at, file] of toScan.entries()) {
        for (const { lines } of toScan.slice(scans.length, at + FILES_AHEAD)) scans.push(this.scan(lines, wanted));
        for await (const message of scans[at]!) {
          if (message.type !== "summaries") continue;
          file.lines.refuseIfChanged();
          this.putSummaries(file, message.summaries, wanted);
          yield;
        }
      }
    } finally {
      signal?.removeEventListener("abort", stopAll);
      stopAll();
      this.pool.rest();
    }
  }

  /** It stands for the files that were taken, as they were then. */
  get key(): string {
    return fingerprint(...this.files.map((file) => file.key));
  }

  /** After a pass over the files. */
  rest(): void {
    this.ahead.forEach(stop);
    this.ahead.clear();
    this.pool.rest();
  }
}
