import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { AskOptions } from "../features/served-run";
import { connect, type EditorCalls, type RunEvent, type RunSource, type ServiceCalls } from "./protocol";

interface RunListener {
  receive: (event: RunEvent) => void;
  /** The run could not be added, or the whole thread has died. */
  fail: (cause: Error) => void;
}

/** The editor's end of one service. The thread ends with its last run, which gives back all of its memory. */
export class ServiceThread {
  private readonly worker: Worker;
  private readonly service;
  private readonly listeners = new Map<number, RunListener>();
  private readonly progress = new Map<number, AskOptions["progress"]>();
  private lastId = 0;

  /** `folder` holds the bundles. */
  constructor(folder: string) {
    // A small nursery: parsing makes garbage fast, and the default would keep 100 MB for it.
    const resourceLimits = { maxYoungGenerationSizeMb: 24 };
    this.worker = new Worker(join(folder, "reader.js"), { execArgv: [], resourceLimits });
    this.service = connect<ServiceCalls, EditorCalls>(this.worker, {
      tell: (run, event) => this.listeners.get(run)?.receive(event),
      progress: (id, progress) => this.progress.get(id)?.(progress),
    });
    this.worker.on("error", (cause) => {
      for (const { fail } of this.listeners.values()) fail(cause);
      this.service.$close();
    });
  }

  get isRunning(): boolean {
    return !this.service.$closed;
  }

  /** Gives the run's number. */
  add(source: RunSource, listener: RunListener): number {
    const run = ++this.lastId;
    this.listeners.set(run, listener);
    this.service.add(run, source).catch((cause: Error) => this.isRunning && listener.fail(cause));
    return run;
  }

  ask(runs: number[], question: string, request: unknown, { topic, progress }: AskOptions = {}): Promise<unknown> {
    const id = ++this.lastId;
    this.progress.set(id, progress);
    return this.service.ask(id, runs, question, request, topic).finally(() => this.progress.delete(id));
  }

  async remove(run: number): Promise<void> {
    if (!this.listeners.delete(run) || !this.isRunning) return;
    if (this.listeners.size > 0) return this.service.remove.asEvent(run);
    this.service.$close();
    await this.worker.terminate();
  }
}
