import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { Outcome, Query } from "./sql-rows";

/** Runs one query at a time, each under a time limit. */
export class SqlRunner {
  private thread: Worker | null = null;

  constructor(private readonly limitSeconds: number) {}

  async run(query: Query): Promise<Outcome> {
    if (!this.thread) {
      // The bundles lie side by side. Starting does not count against the query.
      this.thread = new Worker(join(__dirname, "sqlite.js"));
      await once(this.thread, "message");
    }
    const signal = AbortSignal.timeout(Math.ceil(1000 * this.limitSeconds));
    this.thread.postMessage(query);
    try {
      const [outcome] = (await once(this.thread, "message", { signal })) as [Outcome];
      return outcome;
    } catch (error) {
      await this.close();
      if (signal.aborted) return { failure: `it ran for more than ${this.limitSeconds} s`, timedOut: true };
      if ((error as NodeJS.ErrnoException).code === "ERR_WORKER_OUT_OF_MEMORY") return { failure: "out of memory" };
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.thread?.terminate();
    this.thread = null;
  }
}
