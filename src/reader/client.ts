import { LRUCache } from "lru-cache";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { Cancelled, fromFailure, messageOf, UserError } from "../common/errors";
import type { Progress } from "../common/reporter";
import { basisOfRule } from "../runs/outcome/decide";
import { outlineOf, runName, type GroupOutline, type RunGroup, type RunOutline } from "../runs/run";
import type { Trial } from "../traces/fields/advice";
import type { Paths } from "../traces/fields/trial";
import type { Suggestions } from "../traces/import";
import type { RecordShape } from "../traces/record-shape";
import { unpackGroups } from "./packed-groups";
import type { FromReader, Question, Questions, RunSource, ToReader } from "./protocol";

/** As JSON. At least a few groups are held, whatever their size. */
const HELD = { bytes: 12e6, groups: 4 };

export interface ReaderListener {
  /** Groups were added, or changed. */
  changed: () => void;
  warn: (warnings: string[]) => void;
  /** Nothing more will be read. A stale run's files were replaced, and can be opened again. */
  stopped: (error: Error, isStale: boolean) => void;
}

export interface Asking {
  /** A later question on the same topic cancels this one. */
  topic?: string;
  progress?: (progress: Progress) => void;
}

interface Pending extends Asking {
  resolve: (result: never) => void;
  reject: (error: Error) => void;
}

/** Owns the thread that reads one run. This side holds the outline and a few groups. */
export class RunReader {
  outline: RunOutline;
  /** The size of its traces as JSON. */
  bytes = 0;
  private readonly thread: Worker;
  private readonly pending = new Map<number, Pending>();
  private readonly held = new LRUCache<GroupOutline, Promise<RunGroup>>({ maxSize: HELD.bytes });
  private readonly watchers: (() => void)[] = [];
  private asked = 0;
  private ruleBasis = "";
  /** It reads no more, but still answers. */
  private stopped: Error | undefined;
  private ended: Error | undefined;

  /** The bundles lie side by side, so `folder` is this one's. */
  constructor(
    readonly source: RunSource,
    private readonly listener: ReaderListener,
    folder = __dirname,
  ) {
    this.outline = outlineOf(runName(source.paths), [], true);
    // A small nursery: parsing makes garbage fast, and the default would keep 100 MB for it.
    const resourceLimits = { maxYoungGenerationSizeMb: 24 };
    this.thread = new Worker(join(folder, "reader.js"), { workerData: source, execArgv: [], resourceLimits });
    this.thread.on("message", (message: FromReader) => this.receive(message));
    this.thread.on("error", (cause) => {
      const error = new UserError(`Reading ${this.outline.name} stopped (${messageOf(cause)}). Open it again.`);
      this.end(error);
      listener.stopped(error, false);
    });
  }

  ask<Name extends Question>(
    question: Name,
    request: Questions[Name]["request"],
    asking: Asking = {},
  ): Promise<Questions[Name]["result"]> {
    return new Promise((resolve, reject) => {
      if (this.ended) return reject(this.ended);
      this.pending.set(++this.asked, { ...asking, resolve, reject });
      this.thread.postMessage({ id: this.asked, question, request, topic: asking.topic } satisfies ToReader);
    });
  }

  /** The same object for as long as the group stays as it is, which is what analyses are remembered by. */
  load(group: GroupOutline): Promise<RunGroup> {
    const size = Math.ceil(Math.min(HELD.bytes / HELD.groups, (this.bytes * group.members.length) / this.outline.size));
    if (!this.held.has(group)) this.held.set(group, this.ask("group", group.index), { size });
    return this.held.get(group)!;
  }

  /** Resolves once the outline passes the test. */
  async until(test: (outline: RunOutline) => boolean): Promise<void> {
    while (!test(this.outline)) {
      const failure = this.ended ?? this.stopped;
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

  private receive(message: FromReader): void {
    if (message.type === "warnings") return this.listener.warn(message.messages);
    if (message.type === "stopped") {
      this.stopped = fromFailure(message.failure);
      this.wakeWatchers();
      return this.listener.stopped(this.stopped, message.isStale);
    }
    if (message.type === "outline") {
      const groups = [...this.outline.groups];
      for (const group of unpackGroups(message.changed)) groups[group.index] = group;
      this.outline = outlineOf(this.outline.name, groups, message.isBeingRead);
      this.bytes = message.bytes;
      this.dropIfJudgedAnew();
      this.wakeWatchers();
      return this.listener.changed();
    }
    const pending = this.pending.get(message.id);
    if (message.type === "progress") return pending?.progress?.(message.progress);
    this.pending.delete(message.id);
    if (message.type === "answer") pending?.resolve(message.result as never);
    else pending?.reject(message.type === "failed" ? fromFailure(message.failure) : new Cancelled());
  }

  private end(error: Error): void {
    this.ended ??= error;
    for (const { reject } of this.pending.values()) reject(error);
    this.pending.clear();
    this.wakeWatchers();
  }

  async close(): Promise<void> {
    this.end(new Cancelled());
    await this.thread.removeAllListeners("message").terminate();
  }
}

/** In a thread of its own, since one record may be a whole file. */
function askOnce<Name extends "suggest" | "trial" | "shape" | "open">(
  source: RunSource,
  question: Name,
  request: Questions[Name]["request"] = null,
): Promise<Questions[Name]["result"]> {
  const reader = new RunReader(source, { changed() {}, warn() {}, stopped() {} });
  return reader.ask(question, request).finally(() => reader.close());
}

export const suggestFieldsApart = (path: string): Promise<Suggestions> =>
  askOnce({ paths: [path], layout: {} }, "suggest");
export const tryFieldsApart = (path: string, fields: Paths | null): Promise<Trial> =>
  askOnce({ paths: [path], layout: {} }, "trial", fields);
export const recordShapeApart = (source: RunSource): Promise<RecordShape> => askOnce(source, "shape");
export const checkReadable = (source: RunSource): Promise<null> => askOnce(source, "open");
