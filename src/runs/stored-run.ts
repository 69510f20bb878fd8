import { group as groupBy } from "d3-array";
import { LRUCache } from "lru-cache";
import { resolve } from "node:path";
import { Cancelled } from "../common/errors";
import { pauses } from "../common/pauses";
import { counted } from "../common/text";
import { sum } from "../merci/statistics";
import { rolloutKeyOf } from "../traces/files/rollout-key";
import { Importer, type ImportedTrace, type ImportOptions } from "../traces/import";
import { groupKeyOf, type Trace } from "../traces/trace";
import { factsOf, HOLDS } from "./line-facts";
import { NO_REWARDS, tallied } from "./outcome/reward-tally";
import { promptKeyOf, PromptList } from "./prompt-list";
import { outlineOf, runName, toRunTrace, withRightRule, type GroupOutline, type Run, type RunGroup } from "./run";
import { Scanner, type ScanTarget } from "./scan/scanner";
import { ShardWatch } from "./shards";
import type { Wanted } from "./summaries";
import { keyOfGroup } from "./trace-index";
import { TracePlaces, type Line } from "./trace-places";

/** As JSON. Parsed and analysed, a group takes about ten times that. */
const BYTES_HELD = 6_000_000;
const FAULTS_NAMED = 20;
const NO_TRACES = { members: [], scored: 0, rewards: NO_REWARDS };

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
  /** For each trace, the place of its group. */
  private readonly groupOfTrace: number[] = [];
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
    this.scanner = bundles === undefined ? undefined : new Scanner(bundles, this.scanTarget(), wanted);
    this.importer = new Importer(paths, { prefer: "runs", ...options }, warn, this.scanner?.take);
  }

  get groupCount(): number {
    return this.outlines.length;
  }

  /** Whether validation rollouts lie among its files. They are a set of their own, and no part of this run. */
  get hasValidation(): boolean {
    return this.importer.hasValidation;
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
    return (this.snapshot ??= withRightRule({
      ...outlineOf(runName(this.paths), [...this.outlines], this.isBeingRead),
      source: resolve(this.paths[0]!),
      prompts: this.prompts,
      load: (group, options) => this.load(group, options?.inPassing),
    }));
  }

  /** Reads everything at first, and later what is new. */
  async read(signal?: AbortSignal): Promise<void> {
    const [faultsBefore, pause] = [this.faults, pauses()];
    try {
      for await (const imported of this.importer.read()) {
        if (signal?.aborted) throw new Cancelled();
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

  private add({ trace, place, file, copyOf }: ImportedTrace): void {
    const facts = factsOf(toRunTrace(trace, 0, (fault) => this.warnOfFault(`${place}: ${fault}`)));
    if (trace.merci?.shard) this.shards.see(trace.merci.shard, file);
    // A plain copy of a dump has nothing to give.
    if (copyOf !== undefined && facts.holds === 0) return;
    const line = this.places.copy(trace, facts, this.importer.timeOf(file));
    if (copyOf !== undefined) return this.attachCopies([[copyOf, line]]);
    const begun = this.groupWith(groupKeyOf(trace));
    this.addRollouts([[begun?.index ?? this.beginGroup(trace.group, trace.step ?? null, promptKeyOf(trace)), line]]);
  }

  private addRollouts(lines: readonly [group: number, line: Line][]): number[] {
    const added = lines.map(([group, line]) => {
      this.isRun ||= (line.holds & HOLDS.attempt) > 0;
      this.groupOfTrace.push(group);
      return this.places.add(line);
    });
    for (const [index, own] of groupBy(added, (at) => this.groupOfTrace[at]!))
      this.put(this.withTraces(this.outlines[index]!, own));
    return added;
  }

  private attachCopies(lines: readonly [rollout: number, line: Line][]): void {
    const changed = lines.filter(([at, line]) => this.places.attach(at, line));
    this.isRun ||= changed.some(([, { holds }]) => holds & HOLDS.attempt);
    for (const index of new Set(changed.map(([at]) => this.groupOfTrace[at]!))) {
      const group = this.outlines[index]!;
      this.put(this.withTraces({ ...group, ...NO_TRACES }, group.members));
    }
  }

  private withTraces(group: GroupOutline, added: readonly number[]): GroupOutline {
    return {
      ...group,
      members: group.members.concat(added),
      scored: group.scored + added.filter((at) => this.places.isScored(at)).length,
      // In order, so that the total is the same however the traces were read.
      rewards: added.reduce((tally, at) => tallied(tally, this.places.rewardFactsAt(at)), group.rewards),
    };
  }

  private scanTarget(): ScanTarget {
    return {
      notePart: (path, { faults, shards }) => {
        for (const fault of faults) this.warnOfFault(fault);
        for (const shard of shards) this.shards.see(shard, path);
      },
      groupFor: (name, step, promptKey, isNew) =>
        (isNew ? undefined : this.groupWith(keyOfGroup({ name, step }))?.index) ??
        this.beginGroup(name, step, promptKey),
      addRollouts: (lines) => this.addRollouts(lines),
      attachCopies: (lines) => this.attachCopies(lines),
      groupOfJust: (traces, file) => {
        const group = this.outlines[this.groupOfTrace[traces[0]!] ?? -1];
        const isSame = (at: number, place: number): boolean => at === traces[place] && this.places.isAllFrom(at, file);
        return group?.members.length === traces.length && group.members.every(isSame) ? group : undefined;
      },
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

  /** Gives its place. Its first traces must follow before the run is looked at. */
  private beginGroup(name: string, step: number | null, promptKey: string): number {
    const { prompts } = this;
    const { labels } = prompts;
    const prompt = prompts.numberOf(promptKey);
    if (prompts.labels !== labels) {
      for (const group of this.outlines) this.put({ ...group, label: prompts.labelOfGroup(group.name, group.prompt) });
    }
    const index = this.outlines.length;
    this.put({ index, name, step, prompt, label: prompts.labelOfGroup(name, prompt), ...NO_TRACES });
    return index;
  }

  private warnOfFault(fault: string): void {
    if (++this.faults <= FAULTS_NAMED) this.warn(`${fault}. It is shown as unscored.`);
  }

  /** Shows a job's fresh scores on a group that has none, until the job's file takes their place. No file is changed. */
  amend(key: string, lines: readonly Trace[]): void {
    const group = this.groupWith(key);
    if (!group || group.scored > 0 || group.members.length < lines.length) return;
    const { traces } = this.load(group);
    if (lines.some((line, place) => rolloutKeyOf(line) !== rolloutKeyOf(traces[place]!.trace))) return;
    this.attachCopies(
      lines.map((line, place) => [group.members[place]!, this.places.copy(line, factsOf(toRunTrace(line, 0)), 0)]),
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
