import { LRUCache } from "lru-cache";
import { resolve } from "node:path";
import { counted } from "../common/text";
import { sum } from "../merci/statistics";
import { Importer, type ImportedTrace, type ImportOptions } from "../traces/import";
import type { Trace } from "../traces/trace";
import { outlineOf, outlineWith, runName, toRunTrace, type GroupOutline, type Run, type RunGroup } from "./run";
import { ShardWatch } from "./shards";
import { TraceIndex } from "./trace-index";

/** As JSON. Parsed and analysed, a group takes about ten times that. */
const BYTES_HELD = 6_000_000;
const FAULTS_NAMED = 20;

/** Rollouts of any format and size as a run. The traces lie in a temporary file, and memory holds a few groups. */
export class StoredRun {
  private readonly index = new TraceIndex();
  private readonly importer: Importer;
  private readonly outlines: GroupOutline[] = [];
  private readonly held = new LRUCache<GroupOutline, RunGroup>({ maxSize: BYTES_HELD });
  private readonly shards = new ShardWatch();
  private snapshot: Run | undefined;
  private isBeingRead = true;
  private faults = 0;
  /** Whether any line is a run's, even one that could not be scored. */
  isRun = false;
  bytes = 0;

  constructor(
    private readonly paths: readonly string[],
    options: ImportOptions,
    private readonly warn: (message: string) => void,
  ) {
    this.importer = new Importer(paths, { prefer: "runs", ...options }, warn);
  }

  get groupCount(): number {
    return this.outlines.length;
  }

  /** The run as it stands. It is the same object until something is added. */
  get run(): Run {
    return (this.snapshot ??= {
      ...outlineOf(runName(this.paths), [...this.outlines], this.isBeingRead),
      source: resolve(this.paths[0]!),
      load: (group, options) => this.load(group, options?.inPassing),
    });
  }

  /** Reads everything at first, and later what is new. */
  async read(afterEach?: () => Promise<void> | void): Promise<void> {
    const faultsBefore = this.faults;
    for await (const imported of this.importer.read()) {
      this.add(imported);
      await afterEach?.();
    }
    if (this.faults > Math.max(faultsBefore, FAULTS_NAMED)) {
      this.warn(`In all, the measurements of ${counted(this.faults, "trace")} are damaged.`);
    }
    if (!this.isBeingRead) return;
    this.shards.problems().forEach((problem) => this.warn(problem));
    this.isBeingRead = false;
    this.snapshot = undefined;
  }

  private add(imported: ImportedTrace): void {
    const { trace, place } = imported;
    const runTrace = toRunTrace(trace, this.index.size, (fault) => {
      if (++this.faults <= FAULTS_NAMED) this.warn(`${place}: ${fault}. It is shown as unscored.`);
    });
    const { index, name, step } = this.index.add(imported);
    this.outlines[index] = outlineWith(this.outlines[index] ?? { index, name, step }, [runTrace]);
    this.bytes += this.index.bytesAt(runTrace.index);
    this.isRun ||= trace.inverse_counts !== undefined;
    this.shards.see(imported);
    this.snapshot = undefined;
  }

  /** Puts a job's fresh lines in the place of an unscored group's, if they are the same traces. No file is changed. */
  amend(key: string, lines: readonly Trace[]): void {
    const group = this.outlines[this.index.groupWith(key)?.index ?? -1];
    if (!group || group.scored > 0 || group.members.length !== lines.length) return;
    if (this.load(group).traces.some(({ trace }, place) => trace.response !== lines[place]!.response)) return;
    const { index, name, step, members } = group;
    members.forEach((at, place) => this.index.replace(at, lines[place]!));
    this.outlines[index] = outlineWith(
      { index, name, step },
      members.map((at, place) => toRunTrace(lines[place]!, at)),
    );
    this.snapshot = undefined;
  }

  private load(outline: GroupOutline, inPassing = false): RunGroup {
    const { index, name, step, members } = outline;
    const group = this.held.get(outline) ?? {
      ...{ index, name, step },
      traces: members.map((at) => toRunTrace(this.index.at(at).trace, at)),
    };
    // A walk over a large run would only fill memory with groups that are dropped before they are used again.
    if (inPassing && this.bytes > BYTES_HELD && !this.held.has(outline)) this.held.clear();
    // The last one is kept whatever its size.
    this.held.set(outline, group, { size: Math.min(BYTES_HELD, sum(members.map((at) => this.index.bytesAt(at)))) });
    return group;
  }

  close(): void {
    this.index.close();
  }
}

/** Reads a run to its end, and lends it out. */
export async function withRun<Result>(
  paths: readonly string[],
  options: ImportOptions,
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
