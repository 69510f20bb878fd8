import { LRUCache } from "lru-cache";
import { Cancelled, fromFailure, messageOf, UserError } from "../common/errors";
import type { Message } from "../common/remedies";
import type { Ask, AskOptions } from "../features/served-run";
import { basisOfRule } from "../runs/outcome/decide";
import { outlineOf, runName, type GroupOutline, type RunGroup, type RunOutline } from "../runs/run";
import type { QUESTIONS } from "./questions";
import { ServiceThread } from "./thread";
import type { Trial } from "../rollouts/fields/advice";
import type { Paths } from "../rollouts/fields/trial";
import type { Suggestions } from "../rollouts/import";
import type { RecordShape } from "../rollouts/record-shape";
import { unpackGroups } from "./packed-groups";
import type { RunEvent, RunSource } from "./protocol";

/** As JSON. At least a few groups are held, whatever their size. */
const HELD = { bytes: 12e6, groups: 4 };
const LARGE_BYTES = 30e6;

export interface ReaderListener {
  /** Groups were added, or changed. */
  changed: () => void;
  warn: (warnings: Message[]) => void;
  /** Nothing more will be read. A stale run's files were replaced, and can be opened again. */
  stopped: (error: Error, isStale: boolean) => void;
}

/** The editor's handle on one run in a service. This side holds the outline and a few groups. */
export class RunReader {
  outline: RunOutline;
  /** The size of its traces as JSON. */
  bytes = 0;
  readonly thread: ServiceThread;
  private readonly id: number;
  private readonly held = new LRUCache<GroupOutline, Promise<RunGroup>>({ maxSize: HELD.bytes });
  private readonly watchers: (() => void)[] = [];
  private ruleBasis = "";
  /** Why the run's files are no longer followed. Questions are still answered. */
  private stopReason: Error | undefined;
  /** Why questions are no longer answered. */
  private endReason: Error | undefined;

  /** `home` is a service to join, or the folder of the bundles from which to start one. */
  constructor(
    source: RunSource,
    private readonly listener: ReaderListener,
    home: ServiceThread | string = __dirname,
  ) {
    this.outline = outlineOf(runName(source.paths), [], true);
    this.thread = typeof home === "string" ? new ServiceThread(home) : home;
    this.id = this.thread.add(source, {
      receive: (event) => this.receive(event),
      fail: (cause) => {
        const error = new UserError(`Reading ${this.outline.name} stopped (${messageOf(cause)}). Open it again.`);
        this.end(error);
        listener.stopped(error, false);
      },
    });
  }

  /** Only the end of its thread is sure to stop the reading of such a run, and to give back its memory. */
  get mayBeLarge(): boolean {
    return !this.endReason && (this.outline.isBeingRead || this.bytes > LARGE_BYTES);
  }

  /** Asks about runs that share a service. */
  static async ask(readers: RunReader[], question: string, request: unknown, options?: AskOptions): Promise<unknown> {
    const throwIfEnded = (): void => {
      for (const { endReason } of readers) if (endReason) throw endReason;
    };
    throwIfEnded();
    const runs = readers.map(({ id }) => id);
    return readers[0]!.thread.ask(runs, question, request, options).finally(throwIfEnded);
  }

  readonly ask = ((...asked) => RunReader.ask([this], ...asked)) as Ask<typeof QUESTIONS>;

  /** The same object for as long as the group stays as it is, which is what analyses are remembered by. */
  load(group: GroupOutline): Promise<RunGroup> {
    const size = Math.ceil(Math.min(HELD.bytes / HELD.groups, (this.bytes * group.members.length) / this.outline.size));
    if (!this.held.has(group)) this.held.set(group, this.ask("group", group.index), { size });
    return this.held.get(group)!;
  }

  /** Resolves once the outline passes the test. */
  async until(test: (outline: RunOutline) => boolean): Promise<void> {
    while (!test(this.outline)) {
      const failure = this.endReason ?? this.stopReason;
      if (failure) throw failure;
      await new Promise<void>((resolve) => this.watchers.push(resolve));
    }
  }

  /** A held group carries its run's rule for what is right, which more of the run may change. */
  private dropIfJudgedAnew(): void {
    const basis = basisOfRule(this.outline.groups, this.outline.isBeingRead);
    if (basis !== this.ruleBasis) this.held.clear();
    this.ruleBasis = basis;
  }

  private wakeWatchers(): void {
    for (const wake of this.watchers.splice(0)) wake();
  }

  private receive(event: RunEvent): void {
    if (event.type === "warnings") return this.listener.warn(event.messages);
    if (event.type === "stopped") {
      this.stopReason = fromFailure(event.failure);
      this.wakeWatchers();
      return this.listener.stopped(this.stopReason, event.isStale);
    }
    const groups = [...this.outline.groups];
    for (const group of unpackGroups(event.changed)) groups[group.index] = group;
    this.outline = outlineOf(this.outline.name, groups, event.isBeingRead);
    this.bytes = event.bytes;
    this.dropIfJudgedAnew();
    this.wakeWatchers();
    this.listener.changed();
  }

  private end(reason: Error): void {
    this.endReason ??= reason;
    this.wakeWatchers();
  }

  close(): Promise<void> {
    this.end(new Cancelled());
    return this.thread.remove(this.id);
  }
}

/** In a thread of its own, since one record may be a whole file. */
function askApart<Answer>(source: RunSource, ask: (reader: RunReader) => Promise<Answer>): Promise<Answer> {
  const reader = new RunReader(source, { changed() {}, warn() {}, stopped() {} });
  return ask(reader).finally(() => reader.close());
}

export const suggestFieldsApart = (path: string): Promise<Suggestions> =>
  askApart({ paths: [path], layout: {} }, ({ ask }) => ask("suggest", null));
export const tryFieldsApart = (path: string, fields: Paths | null): Promise<Trial> =>
  askApart({ paths: [path], layout: {} }, ({ ask }) => ask("trial", fields));
export const recordShapeApart = (source: RunSource): Promise<RecordShape> =>
  askApart(source, ({ ask }) => ask("shape", null));
export const checkReadable = (source: RunSource): Promise<void> => askApart(source, ({ ask }) => ask("open", null));
