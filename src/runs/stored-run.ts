import { LRUCache } from "lru-cache";
import { resolve } from "node:path";
import { Cancelled } from "../common/errors";
import { pauses } from "../common/pauses";
import { counted } from "../common/text";
import { sum } from "../merci/statistics";
import { Importer, type ImportedTrace, type ImportOptions } from "../traces/import";
import { groupKeyOf, type Trace } from "../traces/trace";
import { promptKeyOf, PromptList } from "./prompt-list";
import {
  outlineOf,
  outlineWith,
  runName,
  toRunTrace,
  type GroupHeading,
  type GroupOutline,
  type Run,
  type RunGroup,
} from "./run";
import { Scanner, type ScanTarget } from "./scan/scanner";
import { ShardWatch } from "./shards";
import type { Wanted } from "./summaries";
import { keyOfGroup } from "./trace-index";
import { TracePlaces } from "./trace-places";

/** As JSON. Parsed and analysed, a group takes about ten times that. */
const BYTES_HELD = 6_000_000;
const FAULTS_NAMED = 20;

export interface StoreOptions extends ImportOptions {
  /** The folder of the bundles. With it, large files are scanned by threads, cached, and read in place. */
  bundles?: string | undefined;
  /** What a scan should work out on its way, which saves a second one. */
  wanted?: Wanted | undefined;
}

export interface Summarising {
  /** By default, all. */
  groups?: readonly GroupOutline[] | undefined;
  signal?: AbortSignal | undefined;
  /** Called often, with a way to count what is done. */
  progress?: ((count: () => { done: number; total: number }) => void) | undefined;
}

/** Rollouts of any format and size as a run. The traces stay on disk, and memory holds a few groups. */
export class StoredRun {
  private readonly places = new TracePlaces();
  private readonly importer: Importer;
  private readonly scanner: Scanner | undefined;
  private readonly outlines: GroupOutline[] = [];
  /** Filled in only when it is needed, which for scanned files is seldom. */
  private readonly byKey = new Map<string, number>();
  private readonly prompts = new PromptList();
  private readonly held = new LRUCache<GroupOutline, RunGroup>({ maxSize: BYTES_HELD });
  private readonly shards = new ShardWatch();
  private snapshot: Run | undefined;
  private isBeingRead = true;
  private faults = 0;
  /** Whether any line is a run's, even one that could not be scored. */
  isRun = false;

  constructor(
    private readonly paths: readonly string[],
    { bundles, wanted, ...options }: StoreOptions,
    private readonly warn: (message: string) => void,
  ) {
    this.scanner = bundles === undefined ? undefined : new Scanner(bundles, options, this.scanTarget(), wanted);
    this.importer = new Importer(paths, { prefer: "runs", ...options }, warn, this.scanner?.take);
  }

  get groupCount(): number {
    return this.outlines.length;
  }

  get bytes(): number {
    return this.places.bytes;
  }

  /** What a result for the whole run may be cached under; null unless all of it has come through scans. */
  get cacheKey(): string | null {
    return this.isBeingRead || this.places.hasCopies || this.places.size === 0 ? null : (this.scanner?.key ?? null);
  }

  bytesOf({ members }: GroupOutline): number {
    return sum(members.map((at) => this.places.bytesAt(at)));
  }

  /** The run as it stands. It is the same object until something is added. */
  get run(): Run {
    return (this.snapshot ??= {
      ...outlineOf(runName(this.paths), [...this.outlines], this.isBeingRead),
      source: resolve(this.paths[0]!),
      prompts: this.prompts,
      load: (group, options) => this.load(group, options?.inPassing),
    });
  }

  /** Reads everything at first, and later what is new. */
  async read(): Promise<void> {
    const [faultsBefore, pause] = [this.faults, pauses()];
    try {
      for await (const imported of this.importer.read()) {
        this.add(imported);
        await pause();
      }
    } finally {
      this.scanner?.rest();
    }
    if (this.faults > Math.max(faultsBefore, FAULTS_NAMED)) {
      this.warn(`In all, the measurements of ${counted(this.faults, "trace")} are damaged.`);
    }
    if (!this.isBeingRead) return;
    this.shards.problems().forEach((problem) => this.warn(problem));
    this.isBeingRead = false;
    this.snapshot = undefined;
  }

  /** Makes the summaries that are lacking. Those of a file that is still being scanned are left to that scan. */
  async summarise(wanted: Wanted, { groups, signal, progress }: Summarising = {}): Promise<void> {
    const { summaries, settings } = wanted;
    const { run } = this;
    const chosen = groups ?? run.groups.slice(0, this.scanner?.pendingFrom);
    const isChosen = groups && new Set(groups.map(({ members }) => members));
    const isLacking = (group: GroupOutline): boolean =>
      (isChosen?.has(group.members) ?? true) && !summaries.peek(group, settings);
    const pause = pauses();
    const goOn = async (): Promise<void> => {
      await pause();
      signal?.throwIfAborted();
      progress?.(() => ({ done: chosen.length - chosen.filter(isLacking).length, total: chosen.length }));
    };
    const scanning = this.scanner?.summarise(wanted, isLacking, signal);
    try {
      while (scanning && !(await scanning.next()).done) await goOn();
      for (const group of chosen.filter(isLacking)) {
        summaries.of(run, group, settings);
        await goOn();
      }
    } catch (error) {
      throw signal?.aborted ? new Cancelled() : error;
    } finally {
      await scanning?.return(undefined);
    }
  }

  private add({ trace, place, file }: ImportedTrace): void {
    const runTrace = toRunTrace(trace, this.places.size, (fault) => this.warnOfFault(`${place}: ${fault}`));
    const known = this.groupWith(groupKeyOf(trace));
    this.put(outlineWith(known ?? this.headingFor(trace.group, trace.step ?? null, promptKeyOf(trace)), [runTrace]));
    this.places.putCopy(runTrace.index, trace);
    this.isRun ||= trace.inverse_counts !== undefined;
    if (trace.merci?.shard) this.shards.see(trace.merci.shard, file);
  }

  private scanTarget(): ScanTarget {
    return {
      addLines: (lines, { offsets, lengths, faults, isRun, shards }) => {
        this.places.addInPlace(lines, offsets, lengths);
        this.isRun ||= isRun;
        for (const fault of faults) this.warnOfFault(fault);
        for (const shard of shards) this.shards.see(shard, lines.path);
        return this.places.size - offsets.length;
      },
      putGroup: (name, promptKey, { step, members, scored, rewards }, first, known) => {
        const { index, prompt, label } =
          known === undefined ? this.headingFor(name, step, promptKey) : this.outlines[known]!;
        this.put({ index, name, step, prompt, label, members: members.map((at) => first + at), scored, rewards });
        return index;
      },
      groupAt: (index) => this.outlines[index]!,
    };
  }

  private put(group: GroupOutline): void {
    this.outlines[group.index] = group;
    this.snapshot = undefined;
  }

  private groupWith(key: string): GroupOutline | undefined {
    for (let at = this.byKey.size; at < this.outlines.length; at++) this.byKey.set(keyOfGroup(this.outlines[at]!), at);
    return this.outlines[this.byKey.get(key) ?? -1];
  }

  private headingFor(name: string, step: number | null, promptKey: string): GroupHeading {
    const { prompts } = this;
    const { labels } = prompts;
    const prompt = prompts.numberOf(promptKey);
    if (prompts.labels !== labels) {
      for (const group of this.outlines) this.put({ ...group, label: prompts.labelOfGroup(group.name, group.prompt) });
    }
    return { index: this.outlines.length, name, step, prompt, label: prompts.labelOfGroup(name, prompt) };
  }

  private warnOfFault(fault: string): void {
    if (++this.faults <= FAULTS_NAMED) this.warn(`${fault}. It is shown as unscored.`);
  }

  /** Puts a job's fresh lines in the place of an unscored group's, if they are the same traces. No file is changed. */
  amend(key: string, lines: readonly Trace[]): void {
    const group = this.groupWith(key);
    if (!group || group.scored > 0 || group.members.length !== lines.length) return;
    if (this.load(group).traces.some(({ trace }, place) => trace.response !== lines[place]!.response)) return;
    const { index, name, step, prompt, label, members } = group;
    members.forEach((at, place) => this.places.putCopy(at, lines[place]!));
    this.put(
      outlineWith(
        { index, name, step, prompt, label },
        members.map((at, place) => toRunTrace(lines[place]!, at)),
      ),
    );
  }

  private load(outline: GroupOutline, inPassing = false): RunGroup {
    const { index, name, step, prompt, label, members } = outline;
    const group = this.held.get(outline) ?? {
      ...{ index, name, step, prompt, label },
      traces: members.map((at) => toRunTrace(this.places.read(at, name), at)),
    };
    // A walk over a large run would only fill memory with groups that are dropped before they are used again.
    if (inPassing && this.bytes > BYTES_HELD && !this.held.has(outline)) this.held.clear();
    // The last one is kept whatever its size.
    this.held.set(outline, group, { size: Math.min(BYTES_HELD, this.bytesOf(outline)) });
    return group;
  }

  close(): void {
    this.places.close();
  }
}

/** Reads a run to its end, and lends it out. */
export async function withRun<Result>(
  paths: readonly string[],
  options: StoreOptions,
  warn: (message: string) => void,
  use: (run: Run, stored: StoredRun) => Result | Promise<Result>,
): Promise<Result> {
  const stored = new StoredRun(paths, options, warn);
  try {
    await stored.read();
    return await use(stored.run, stored);
  } finally {
    stored.close();
  }
}
