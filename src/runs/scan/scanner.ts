import { statSync } from "node:fs";
import { fingerprint } from "../../common/digest";
import { sum } from "../../merci/statistics";
import { seedlessName } from "../../traces/files/folders";
import type { GroupNamer } from "../../traces/groups/group-names";
import type { Remarks, Shortcut } from "../../traces/import";
import type { LayoutOptions } from "../../traces/formats/record-layout";
import type { GroupOutline } from "../run";
import { settingsKey, type Wanted } from "../summaries";
import { fileKeyOf, indexEntry, promptsEntry, readEntry, summariesEntry, sweepCache } from "./cache";
import { LinesInPlace } from "./lines-in-place";
import { ScanPool, THREADS, type Scan } from "./pool";
import type { IndexPart, ScanMessage, ScannedGroup, ScannedSummary } from "./protocol";

/** A smaller run is read sooner than a thread starts. */
const FEWEST_BYTES = 2e6;
const FILES_AHEAD = 2 * THREADS;

/** The run that scanned traces are added to. */
export interface ScanTarget {
  /** Gives the place in the run of the first of them. */
  addLines(lines: LinesInPlace, part: IndexPart): number;
  /** `first` is the place of the file's first trace. Gives the group's place in the run. */
  putGroup(name: string, promptKey: string, scanned: ScannedGroup, first: number, index: number | undefined): number;
  groupAt(index: number): GroupOutline;
}

interface ScannedFile {
  lines: LinesInPlace;
  key: string;
  /** By their place in the file. `members` tells whether a group is still as it was scanned. */
  groups: Pick<GroupOutline, "index" | "name" | "members">[];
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

/** Brings in the files whose traces can be read in place: from the cache, or else through threads. */
export class Scanner {
  private readonly pool: ScanPool;
  private readonly ahead = new Map<string, Source>();
  private readonly files: ScannedFile[] = [];
  private readonly promptKeys = new Map<string, string>();
  private bytesOffered = 0;
  private hasSwept = false;
  /** The first group of the file that is being scanned. */
  pendingFrom = Infinity;

  constructor(
    folder: string,
    private readonly layout: LayoutOptions,
    private readonly target: ScanTarget,
    private readonly wanted: Wanted | undefined,
  ) {
    this.pool = new ScanPool(folder);
  }

  readonly take: Shortcut = async (path, upcoming, namer) => {
    const next = [path, ...(this.bytesOffered < FEWEST_BYTES ? upcoming : upcoming.slice(0, FILES_AHEAD))].filter(
      (one) => this.mayScan(one),
    );
    const sizeOf = (one: string): number => statSync(one).size;
    const isLarge = this.bytesOffered >= FEWEST_BYTES || this.bytesOffered + sum(next.map(sizeOf)) >= FEWEST_BYTES;
    if (next[0] === path) this.bytesOffered += sizeOf(path);
    if (next[0] !== path || !isLarge) return { traces: 0, steps: [], remarks: null };

    const early = this.ahead.get(path);
    if (early && !early.file.lines.isAsFirstSeen) {
      stop(early);
      this.ahead.delete(path);
    }
    for (const one of next.slice(0, FILES_AHEAD)) if (!this.ahead.has(one)) this.ahead.set(one, this.indexOf(one));
    const source = this.ahead.get(path)!;
    this.ahead.delete(path);
    try {
      return await this.adopt(source, namer);
    } finally {
      this.pendingFrom = Infinity;
    }
  };

  /** Groups that span files, and weighted rewards, depend on more than one file. */
  private mayScan(path: string): boolean {
    return (
      /\.(?:jsonl|ndjson)$/i.test(path) &&
      !this.layout.rewardWeights &&
      seedlessName(path) === null &&
      (statSync(path, { throwIfNoEntry: false })?.isFile() ?? false)
    );
  }

  private indexOf(path: string): Source {
    const file = { lines: new LinesInPlace(path, this.layout), key: fileKeyOf(path, this.layout), groups: [] };
    return { file, messages: this.cachedIndex(file.key, path) ?? this.scan(path, this.wanted) };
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

  private scan(path: string, wanted: Wanted | undefined): Scan {
    if (!this.hasSwept) sweepCache();
    this.hasSwept = true;
    const named = wanted ? { name: wanted.summaries.summariser.name, settings: wanted.settings } : null;
    return this.pool.scan({ path, layout: this.layout, wanted: named });
  }

  private async adopt({ file, messages }: Source, namer: GroupNamer): ReturnType<Shortcut> {
    const steps = new Set<number | null>();
    let [traces, remarks]: [number, Remarks | null] = [0, null];
    for await (const message of messages) {
      if (message.type === "end") remarks = message.remarks;
      else if (message.type === "prompts")
        for (const [id, key] of message.keys) this.promptKeys.set(id, this.promptKeys.get(id) ?? key);
      else if (message.type === "summaries") this.putSummaries(file, message.summaries, this.wanted!);
      else {
        file.lines.format = message.part.format;
        const first = this.target.addLines(file.lines, message.part) - traces;
        traces += message.part.offsets.length;
        for (const scanned of message.part.groups) {
          const known = file.groups[scanned.index];
          const name = known?.name ?? namer.claim(scanned.name, scanned.step ?? undefined);
          file.groups[scanned.index] = this.target.groupAt(
            this.target.putGroup(name, this.promptKeys.get(scanned.prompt)!, scanned, first, known?.index),
          );
          steps.add(scanned.step);
        }
        this.pendingFrom = file.groups[0]!.index;
      }
    }
    if (traces > 0) {
      file.lines.refuseIfChanged();
      this.files.push(file);
    }
    return { traces, steps: [...steps], remarks: file.lines.isAsFirstSeen ? remarks : null };
  }

  private putSummaries({ groups }: ScannedFile, all: readonly ScannedSummary[], { summaries, settings }: Wanted): void {
    for (const [place, size, summary] of all) {
      const scanned = groups[place];
      const group = scanned && this.target.groupAt(scanned.index);
      if (group?.members.length === size && group.members === scanned!.members) summaries.put(group, settings, summary);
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
      const groups = file.groups.map(({ index }) => this.target.groupAt(index));
      const lacking = groups.filter(isLacking).length;
      if (lacking === 0) continue;
      const settings = settingsKey(
        summariser,
        wanted.settings,
        groups.some(({ scored }) => scored > 0),
      );
      const cached = readEntry(summariesEntry(file.key, summariser.name, settings));
      for (const one of cached ?? []) if (one.type === "summaries") this.putSummaries(file, one.summaries, wanted);
      if (!cached && lacking > groups.length / 2) toScan.push(file);
      yield;
    }
    const scans: Scan[] = [];
    const stopAll = (): void => scans.forEach((scan) => scan.destroy());
    signal?.addEventListener("abort", stopAll);
    try {
      for (const [at, file] of toScan.entries()) {
        for (const { lines } of toScan.slice(scans.length, at + FILES_AHEAD)) scans.push(this.scan(lines.path, wanted));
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
