import { statSync } from "node:fs";
import { worded } from "../../common/remedies";
import { fingerprint } from "../../common/digest";
import { pauses } from "../../common/pauses";
import { sum } from "../../method/statistics";
import { FORMATS } from "../../rollouts/formats/known-formats";
import type { GroupNamer } from "../../rollouts/groups/group-names";
import type { FileToRead, Scanned } from "../../rollouts/import";
import type { GroupOutline } from "../run";
import { HOLDS } from "../line-facts";
import { settingsKey, type SummaryRequest } from "../summaries";
import type { Line, TracePlaces } from "../trace-places";
import { EntryWriter, fileKeyOf, MAX_CACHE_BYTES, readBytes, readEntry, sweepCache, writeBytes } from "./cache";
import { LinesInPlace } from "./lines-in-place";
import { scanInPieces } from "./pieces";
import { ScanPool, THREADS, type Scan } from "./pool";
import type { IndexPart, ScanMessage, ScannedSummary, ScanRequest } from "./protocol";

/** A smaller run is read sooner than a thread starts. */
const FEWEST_BYTES = 2e6;
const FILES_AHEAD = 2 * THREADS;
/** Of one run's copied traces. With more, a run would push its own summaries out of the cache. */
const MAX_CACHED_COPIES = MAX_CACHE_BYTES / 2;

interface ScannedFile {
  request: ScanRequest;
  key: string;
  lines: LinesInPlace;
  /** Its place in `TracePlaces.scanned`, from when its turn has come. */
  number: number;
  isScored: boolean;
  /** For each of the file's groups, the places in the run of its traces; -1 for one that the run has not taken. */
  groups: number[][];
}

function requestFor({ path, options, rewardRule }: FileToRead): ScanRequest {
  // Only a table reads otherwise while it is followed, so the editor and the commands share the entries of other files.
  const following = options.following || /\.(?:jsonl?|ndjson|parquet)(?:\.gz)?$/i.test(path);
  return { path, options: { ...options, following }, ruleState: rewardRule.state, summaries: null };
}

function fileFor(request: ScanRequest, key: string): ScannedFile {
  return {
    request,
    key,
    lines: new LinesInPlace(request.path, request.options),
    number: -1,
    isScored: false,
    groups: [],
  };
}

/** Null for what is no plain file, such as a pipe, which can be read only once. */
function sizeOf({ path }: FileToRead): number | null {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats?.isFile() ? stats.size : null;
}

function summariesEntry(
  { key, isScored }: ScannedFile,
  { summaries: { summariser }, settings }: SummaryRequest,
): string {
  return `${key}.${summariser.name}.${fingerprint(settingsKey(summariser, settings, isScored))}`;
}

/** Messages name a file as it was given, so those that were kept under another spelling of its path will not do. */
function cachedIndex(key: string, path: string): ScanMessage[] | null {
  const index = readEntry(`${key}.index`);
  const said = index?.flatMap((one) =>
    one.type === "index" ? Object.values(one.faults) : one.type === "end" ? one.remarks!.warnings : [],
  );
  return said?.every((message) => worded(message, "terminal").startsWith(path)) ? index : null;
}

/** Brings in the files of a large run: from the cache, or else through threads. */
export class Scanner {
  private readonly pool: ScanPool;
  /** The scans of the file whose turn it is and of the next few, by the file's key. */
  private readonly ahead = new Map<string, { file: ScannedFile; scan: Scan }>();
  private readonly files: ScannedFile[] = [];
  private current: ScannedFile | undefined;
  private readonly promptKeys = new Map<string, string>();
  private bytesOffered = 0;
  private needsSweep = false;
  /** The first group that has a line of the file which is being scanned. */
  pendingFrom = Infinity;

  /** `groupOfJust` gives the group that consists of just these traces, each of them just as that file has it. */
  constructor(
    folder: string,
    private readonly places: TracePlaces,
    private readonly groupOfJust: (traces: readonly number[], file: number) => GroupOutline | undefined,
    private readonly wanted: SummaryRequest | undefined,
  ) {
    this.pool = new ScanPool(folder);
  }

  async *scan(toRead: FileToRead, upcoming: readonly FileToRead[], namer: GroupNamer): AsyncGenerator<Scanned<Line>> {
    const size = sizeOf(toRead);
    if (size === null) return;
    this.bytesOffered += size;
    if (
      this.bytesOffered < FEWEST_BYTES &&
      this.bytesOffered + sum(upcoming.map((one) => sizeOf(one) ?? 0)) < FEWEST_BYTES
    )
      return;

    const { file, messages } = await this.open(requestFor(toRead), upcoming);
    file.number = this.places.scanned.push(file.lines) - 1;
    this.current = this.files[file.number] = file;
    const groups: Pick<Line, "group" | "step" | "promptKey">[] = [];
    try {
      for await (const message of messages) {
        if (message.type === "prompts") {
          for (const [id, key] of message.keys) if (!this.promptKeys.has(id)) this.promptKeys.set(id, key);
        } else if (message.type === "index") {
          for (const one of message.groups)
            groups.push({
              group: namer.claim(one),
              step: one.step ?? null,
              promptKey: this.promptKeys.get(one.prompt)!,
            });
          const hasRewardColumns = FORMATS.some((one) => one.name === message.format && one.hasRewardColumns);
          yield { items: this.linesOf(message, file, groups), hasRewardColumns };
        } else if (message.type === "summaries") this.putSummaries(file, message.summaries, this.wanted!);
        else {
          if (groups.length > 0) file.lines.refuseIfChanged();
          if (!message.remarks || !file.lines.isAsFirstSeen) return;
          toRead.rewardRule.state = message.ruleState;
          yield { remarks: message.remarks };
        }
      }
    } finally {
      this.endScan(file.key);
      [this.current, this.pendingFrom] = [undefined, Infinity];
    }
  }

  /** The run has taken this line as its trace `at`, or as a result for that trace. */
  notePlace({ file, scannedGroup, turn }: Line, at: number, group: number): void {
    const scanned = this.files[file];
    if (scanned) scanned.groups[scannedGroup!]![turn!] = at;
    if (scanned && scanned === this.current) this.pendingFrom = Math.min(this.pendingFrom, group);
  }

  private async open(
    request: ScanRequest,
    upcoming: readonly FileToRead[],
  ): Promise<{ file: ScannedFile; messages: AsyncIterable<ScanMessage> | ScanMessage[] }> {
    const key = fileKeyOf(request);
    if (!this.ahead.has(key)) {
      const [file, messages] = [fileFor(request, key), await this.fromCache(key, request.path)];
      if (messages) return { file, messages };
    }
    const next = upcoming.slice(0, FILES_AHEAD - 1).filter((one) => sizeOf(one) !== null);
    const requests = new Map([[key, request], ...next.map(requestFor).map((one) => [fileKeyOf(one), one] as const)]);
    // A key changes with its file, and with what the files before it have settled about the reward.
    for (const earlier of this.ahead.keys()) if (!requests.has(earlier)) this.endScan(earlier);
    let own = this.ahead.get(key);
    for (const [itsKey, one] of requests) {
      if (this.ahead.has(itsKey) || (itsKey !== key && cachedIndex(itsKey, one.path))) continue;
      const file = fileFor(one, itsKey);
      const started = { file, scan: await this.start(file, this.wanted, true) };
      this.ahead.set(itsKey, started);
      own ??= started;
    }
    return { file: own!.file, messages: caching(own!.scan, own!.file, this.wanted, true) };
  }

  /** Copied traces are taken out of the cache before any is used, so the run never depends on the cache afterwards. */
  private async fromCache(key: string, path: string): Promise<ScanMessage[] | null> {
    const index = cachedIndex(key, path);
    if (!index) return null;
    const [parts, pause] = [index.filter((one) => one.type === "index"), pauses()];
    for (const stored of parts.flatMap(({ storedCopies }) => storedCopies ?? [])) {
      const bytes = readBytes(stored.cacheEntry!);
      if (!bytes) return null;
      stored.offset = this.places.copies.add(bytes).offset;
      await pause();
    }
    const hasNew = parts.some(({ groups }) => groups.some(({ prompt }) => !this.promptKeys.has(prompt)));
    const prompts = hasNew ? readEntry(`${key}.prompts`) : [];
    return prompts && [...prompts.slice(0, -1), ...index];
  }

  private start({ request }: ScannedFile, wanted: SummaryRequest | undefined, isForIndex: boolean): Promise<Scan> {
    // Before as well as after, since a reading may be killed half way.
    if (!this.needsSweep) sweepCache();
    this.needsSweep = true;
    // Copies go to disk at once, or the files that wait for their turn would fill memory.
    const storeCopies = (message: ScanMessage): void => {
      if (message.type !== "index" || !message.copies) return;
      if (isForIndex) {
        const { offset, length } = this.places.copies.add(message.copies);
        const cacheEntry = offset + length <= MAX_CACHED_COPIES ? writeBytes(message.copies) : null;
        message.storedCopies = { offset, cacheEntry };
      }
      message.copies = undefined;
    };
    const summaries = wanted ? { name: wanted.summaries.summariser.name, settings: wanted.settings } : null;
    return scanInPieces({ ...request, summaries }, (one) => this.pool.scan(one, storeCopies));
  }

  private endScan(key: string): void {
    this.ahead.get(key)?.scan.destroy();
    this.ahead.delete(key);
  }

  private linesOf(
    part: IndexPart,
    file: ScannedFile,
    groups: readonly Pick<Line, "group" | "step" | "promptKey">[],
  ): Line[] {
    const { isCopy, offset, length, key, outcome, reward, seen, earned, holds } = part.lines;
    file.lines.format = part.format;
    file.isScored ||= holds.some((bits) => bits & HOLDS.scores);
    return part.lines.group.map((scannedGroup, at) => {
      const { group, step, promptKey } = groups[scannedGroup]!;
      // Spelt out, since spreading would take several times as long over a million lines.
      // prettier-ignore
      return {
        group, step, promptKey, scannedGroup, turn: (file.groups[scannedGroup] ??= []).push(-1) - 1,
        file: file.number, path: file.lines.path, time: file.lines.time, isCopy: isCopy[at] === 1,
        offset: offset[at]! + (isCopy[at] ? part.storedCopies!.offset : 0), length: length[at]!,
        key: key[at]!, outcome: outcome[at]!, reward: reward[at]!, seen: seen[at]!, earned: earned[at]!, holds: holds[at]!,
        fault: part.faults[at], shard: part.shards[at],
      };
    });
  }

  private putSummaries(
    { groups, number }: ScannedFile,
    all: readonly ScannedSummary[],
    { summaries, settings }: SummaryRequest,
  ): void {
    for (const [place, size, summary] of all) {
      const group = groups[place]?.length === size ? this.groupOfJust(groups[place], number) : undefined;
      if (group) summaries.put(group, settings, summary);
    }
  }

  /** Fills in the summaries that are cached, and scans again each file in which most are lacking. It yields as it goes. */
  async *summarise(
    wanted: SummaryRequest,
    isLacking: (group: GroupOutline) => boolean,
    signal?: AbortSignal,
  ): AsyncGenerator<void> {
    const toScan: ScannedFile[] = [];
    for (const file of this.files.filter((one) => one !== this.current)) {
      const groups = file.groups.flatMap((traces) => this.groupOfJust(traces, file.number) ?? []);
      const lacking = groups.filter(isLacking).length;
      if (lacking === 0) continue;
      const cached = readEntry(summariesEntry(file, wanted));
      for (const one of cached ?? []) if (one.type === "summaries") this.putSummaries(file, one.summaries, wanted);
      if (!cached && lacking > file.groups.length / 2) toScan.push(file);
      yield;
    }
    const scans: Scan[] = [];
    const stopAll = (): void => scans.forEach((scan) => scan.destroy());
    signal?.addEventListener("abort", stopAll);
    try {
      for (const [at, file] of toScan.entries()) {
        for (const next of toScan.slice(scans.length, at + FILES_AHEAD)) {
          next.lines.refuseIfChanged();
          scans.push(await this.start(next, wanted, false));
        }
        signal?.throwIfAborted();
        for await (const message of caching(scans[at]!, file, wanted, false)) {
          if (message.type !== "summaries") continue;
          file.lines.refuseIfChanged();
          this.putSummaries(file, message.summaries, wanted);
          yield;
        }
      }
    } finally {
      signal?.removeEventListener("abort", stopAll);
      stopAll();
      this.tidy();
    }
  }

  /** It stands for the files that were taken, as they were then. */
  get key(): string {
    return fingerprint(...this.files.map((file) => file.key));
  }

  /** After a pass over the files. */
  rest(): void {
    for (const key of this.ahead.keys()) this.endScan(key);
    this.tidy();
  }

  private tidy(): void {
    this.pool.rest();
    if (this.needsSweep) sweepCache();
    this.needsSweep = false;
  }
}

/** Passes a scan's messages on, and caches each type in an entry of its own if the file was read whole and is unchanged. */
async function* caching(
  scan: Scan,
  file: ScannedFile,
  wanted: SummaryRequest | undefined,
  isForIndex: boolean,
): AsyncGenerator<ScanMessage> {
  const writers = new Map<ScanMessage["type"], EntryWriter>();
  if (isForIndex) writers.set("prompts", new EntryWriter()).set("index", new EntryWriter());
  if (wanted && !wanted.summaries.summariser.isTransient) writers.set("summaries", new EntryWriter());
  try {
    for await (const message of scan) {
      writers.get(message.type)?.add(message);
      if (message.type === "index" && message.storedCopies?.cacheEntry === null) {
        writers.get("index")?.finish(null);
        writers.delete("index");
      }
      if (message.type === "end" && message.remarks && file.lines.isAsFirstSeen) {
        for (const [type, writer] of writers) {
          writer.add(message);
          writer.finish(type === "summaries" ? summariesEntry(file, wanted!) : `${file.key}.${type}`);
        }
      }
      yield message;
    }
  } finally {
    for (const writer of writers.values()) writer.finish(null);
  }
}
