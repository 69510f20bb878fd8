import { LRUCache } from "lru-cache";
import { resolve } from "node:path";
import { Cancelled } from "../common/errors";
import type { Message } from "../common/remedies";
import { pauses } from "../common/pauses";
import { counted } from "../common/text";
import { sum } from "../method/statistics";
import { rolloutKeyOf, rolloutOf } from "../rollouts/files/rollout-key";
import { Importer, type ImportedTrace, type ImportOptions } from "../rollouts/import";
import type { Trace } from "../rollouts/trace";
import { factsOf, HOLDS } from "./line-facts";
import { NO_REWARDS, tallied } from "./outcome/reward-tally";
import { promptKeyOf, PromptList, questionIn } from "./prompt-list";
import { outlineOf, runName, toRunTrace, withRightRule, type GroupOutline, type Run, type RunGroup } from "./run";
import { Scanner } from "./scan/scanner";
import { ShardWatch } from "./shards";
import type { SummaryRequest } from "./summaries";
import { addCopy, NOT_SCANNED, TracePlaces, type Line } from "./trace-places";

/** As JSON. Parsed and analysed, a group takes about ten times that. */
const BYTES_HELD = 6_000_000;
const FAULTS_NAMED = 20;
const NO_TRACES = { members: [], scored: 0, rewards: NO_REWARDS };

export interface StoreOptions extends ImportOptions {
  /** The folder of the bundles. With it, large runs are scanned by threads and cached, and read in place where they can be. */
  bundles?: string | undefined;
  /** What a scan should work out on its way, which saves a second one. */
  wanted?: SummaryRequest | undefined;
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
  private readonly importer: Importer<Line>;
  private readonly scanner: Scanner | undefined;
  private readonly outlines: GroupOutline[] = [];
  /** The place of each group, by its step and its name. */
  private readonly groupsByStep = new Map<number | null, Map<string, number>>();
  /** For each group whose outline is out of date, the traces that it has gained since. */
  private readonly gained = new Map<number, number[]>();
  /** For each trace, the place of its group. */
  private readonly groupOfTrace: number[] = [];
  private readonly prompts = new PromptList();
  private readonly held = new LRUCache<GroupOutline, RunGroup>({ maxSize: BYTES_HELD });
  private readonly shards = new ShardWatch();
  /** A job scores rollouts anew, so what is wrong with their earlier scores is no concern of its. */
  private readonly isForJob: boolean;
  private snapshot: Run | undefined;
  private isBeingRead = true;
  private faults = 0;
  private isAllScanned = true;
  /** Whether any line is a run's, even one that could not be scored. */
  isRun = false;

  constructor(
    private readonly paths: readonly string[],
    { bundles, wanted, ...options }: StoreOptions,
    private readonly warn: (message: Message) => void,
  ) {
    const groupOfJust = (traces: readonly number[], file: number): GroupOutline | undefined =>
      this.groupOfJust(traces, file);
    this.scanner = bundles === undefined ? undefined : new Scanner(bundles, this.places, groupOfJust, wanted);
    const source = { itemOf: this.copyLine.bind(this), scan: this.scanner?.scan.bind(this.scanner) };
    this.isForJob = options.prefer === "rollouts";
    this.importer = new Importer(paths, { prefer: "runs", ...options }, warn, source);
  }

  get size(): number {
    return this.places.size;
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
    return this.isBeingRead || !this.isAllScanned || this.places.size === 0 ? null : (this.scanner?.key ?? null);
  }

  bytesOf({ members }: GroupOutline): number {
    return sum(members.map((at) => this.places.bytesAt(at)));
  }

  /** A trace of the run, with where its file has it. */
  traceAt(index: number): ImportedTrace {
    return this.places.read(index, this.outlines[this.groupOfTrace[index]!]!.name);
  }

  /** The length of a response. */
  charactersAt(index: number): number {
    return this.places.charactersAt(index);
  }

  /** The run as it stands. It is the same object until something is added. */
  get run(): Run {
    return (this.snapshot ??= withRightRule({
      ...outlineOf(runName(this.paths), [...this.groups], this.isBeingRead),
      source: resolve(this.paths[0]!),
      prompts: this.prompts,
      load: (group, options) => this.load(group, options?.inPassing),
    }));
  }

  /** Reads everything at first, and later what is new. */
  async read(): Promise<void> {
    const [faultsBefore, pause] = [this.faults, pauses()];
    try {
      for await (const lines of this.importer.read()) {
        for (const line of lines) this.add(line);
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
  async summarise(wanted: SummaryRequest, { groups, signal, progress }: Summarising = {}): Promise<void> {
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

  /** For a trace that no scan has given. */
  private copyLine(imported: ImportedTrace, path: string, time: number): Line {
    const { trace, place } = imported;
    let fault: string | undefined;
    const facts = factsOf(toRunTrace(trace, 0, (cause) => (fault = `${place}: ${cause}`)));
    this.isAllScanned = false;
    return {
      ...{ ...rolloutOf(trace), ...facts, ...addCopy(this.places.copies, imported), file: NOT_SCANNED, isCopy: true },
      ...{
        path,
        time,
        promptKey: promptKeyOf(trace),
        fault,
        shard: trace.merci?.shard,
        characters: trace.response.length,
      },
    };
  }

  private add(line: Line): void {
    const { copyOf, holds, fault, shard } = line;
    if (fault && !this.isForJob && ++this.faults <= FAULTS_NAMED) this.warn(`${fault}. It is shown as unscored.`);
    if (shard && !this.isForJob) this.shards.see(shard, line.path);
    // A plain copy of a dump has nothing to give.
    if (copyOf !== undefined && holds === 0) return;
    const at = copyOf ?? this.places.add(line);
    const group = (this.groupOfTrace[at] ??= this.groupFor(line));
    this.scanner?.notePlace(line, at, group);
    if (copyOf !== undefined && !this.places.attach(at, line)) return;
    const gained = this.gained.get(group) ?? this.gained.set(group, []).get(group)!;
    if (copyOf === undefined) gained.push(at);
    this.isRun ||= (holds & HOLDS.attempt) > 0;
    this.snapshot = undefined;
  }

  /** Brought up to date only when they are looked at, so that a large group is not outlined again for each trace. */
  private get groups(): readonly GroupOutline[] {
    for (const [index, gained] of this.gained) this.outlines[index] = this.withTraces(this.outlines[index]!, gained);
    this.gained.clear();
    return this.outlines;
  }

  private withTraces(group: GroupOutline, gained: readonly number[]): GroupOutline {
    const members = group.members.concat(gained);
    return {
      ...group,
      members,
      scored: members.filter((at) => this.places.isScored(at)).length,
      // In order, so that the total is the same however the traces were read.
      rewards: members.reduce((tally, at) => tallied(tally, this.places.rewardFactsAt(at)), NO_REWARDS),
    };
  }

  private groupOfJust(traces: readonly number[], file: number): GroupOutline | undefined {
    const group = this.groups[this.groupOfTrace[traces[0]!] ?? -1];
    const isSame = (at: number, place: number): boolean => at === traces[place] && this.places.isAllFrom(at, file);
    return group?.members.length === traces.length && group.members.every(isSame) ? group : undefined;
  }

  /** Gives the place of the line's group, which it begins if there is none. */
  private groupFor({ step, group: name, promptKey }: Line): number {
    const { prompts, outlines, groupsByStep } = this;
    const byName = groupsByStep.get(step) ?? groupsByStep.set(step, new Map()).get(step)!;
    const known = byName.get(name);
    if (known !== undefined) return known;
    const { labels } = prompts;
    // With no prompt, the key holds the group's name, which may have changed since the line was read.
    const prompt = prompts.numberOf(questionIn(promptKey) ? promptKey : promptKeyOf({ group: name, response: "" }));
    if (prompts.labels !== labels) {
      for (const group of outlines)
        outlines[group.index] = { ...group, label: prompts.labelOfGroup(group.name, group.prompt) };
    }
    const index = outlines.length;
    outlines.push({ index, name, step, prompt, label: prompts.labelOfGroup(name, prompt), ...NO_TRACES });
    byName.set(name, index);
    return index;
  }

  /** Shows a job's fresh scores on a group that has none, until the job's file takes their place. No file is changed. */
  amend(groupKey: string, lines: readonly Trace[]): void {
    const [step, name] = JSON.parse(groupKey) as [number | null, string];
    const group = this.groups[this.groupsByStep.get(step)?.get(name) ?? -1];
    if (!group || group.scored > 0 || group.members.length < lines.length) return;
    const { traces } = this.load(group);
    if (lines.some((line, place) => rolloutKeyOf(line) !== rolloutKeyOf(traces[place]!.trace))) return;
    for (const [place, trace] of lines.entries()) {
      const line = this.copyLine({ trace, place: "" }, "", 0);
      this.add({ ...line, copyOf: group.members[place]!, fault: undefined, shard: undefined });
    }
  }

  private load(outline: GroupOutline, inPassing = false): RunGroup {
    const { index, name, step, prompt, label, members } = outline;
    const group = this.held.get(outline) ?? {
      ...{ index, name, step, prompt, label },
      traces: members.map((at) => toRunTrace(this.places.read(at, name).trace, at)),
    };
    // A walk over a large run would only fill memory with groups that are dropped before they are used again.
    if (inPassing && this.bytes > BYTES_HELD && !this.held.has(outline)) this.held.clear();
    // The last one is kept whatever its size.
    this.held.set(outline, group, { size: Math.min(BYTES_HELD, this.bytesOf(outline)) });
    return group;
  }

  close(): void {
    this.scanner?.rest();
    this.places.close();
  }
}

/** Reads a run to its end, and lends it out. */
export async function withRun<Result>(
  paths: readonly string[],
  options: StoreOptions,
  warn: (message: Message) => void,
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
