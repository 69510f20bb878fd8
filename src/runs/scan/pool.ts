import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { Worker } from "node:worker_threads";
import type { ScanMessage, ScanRequest } from "./protocol";

/** Each may take a few hundred megabytes, and the machine has training to do as well. */
export const THREADS = Math.min(4, availableParallelism());

/** Destroying it ends the scan. */
export type Scan = AsyncIterable<ScanMessage> & { destroy(): void };

/** Sees each message as soon as it arrives, however long it then waits to be read, and may change it. */
type OnArrival = (message: ScanMessage) => void;

/** Threads that scan files, in the order in which those were asked for. */
export class ScanPool {
  private readonly waiting: { request: ScanRequest; results: Readable; onArrival: OnArrival }[] = [];
  private readonly idle: Worker[] = [];
  private busy = 0;

  /** `folder` holds the bundles. */
  constructor(private readonly folder: string) {}

  scan(request: ScanRequest, onArrival: OnArrival): Scan {
    // A failure is thrown at whoever reads the results, which may be later.
    const results = new Readable({ objectMode: true, read() {} }).on("error", () => {});
    this.waiting.push({ request, results, onArrival });
    this.startWaiting();
    return results;
  }

  /** Gives back the memory of the threads that have nothing to do. */
  rest(): void {
    for (const thread of this.idle.splice(0)) void thread.terminate();
  }

  private startWaiting(): void {
    while (this.busy < THREADS && this.waiting.length > 0) {
      const { request, results, onArrival } = this.waiting.shift()!;
      if (!results.destroyed) this.start(request, results, onArrival);
    }
  }

  private start(request: ScanRequest, results: Readable, onArrival: OnArrival): void {
    const thread = this.idle.pop() ?? new Worker(join(this.folder, "scanner.js"), { execArgv: [] });
    const release = (): void => {
      thread.off("message", receive);
      results.off("close", abandon);
      this.busy--;
      this.startWaiting();
    };
    const abandon = (): void => {
      void thread.terminate();
      release();
    };
    const fail = (error: Error): void => void results.destroy(error);
    const receive = (message: ScanMessage): void => {
      try {
        onArrival(message);
      } catch (error) {
        return fail(error as Error);
      }
      results.push(message);
      if (message.type !== "end") return;
      results.push(null);
      this.idle.push(thread.off("error", fail));
      release();
    };
    this.busy++;
    results.once("close", abandon);
    thread.on("message", receive).on("error", fail).postMessage(request);
  }
}
