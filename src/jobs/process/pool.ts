import { environmentFor } from "../../model/devices/cuda-libraries";
import type { DeviceOptions } from "../../model/devices/options";
import { Engine } from "./client";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Keeps the process of the last job, with its model loaded, for the next job. Jobs that overlap get one each. */
export class EnginePool {
  private idle: { engine: Engine; environment: string; timer: NodeJS.Timeout } | undefined;

  /** `minutes` says how long an idle process is kept. */
  constructor(private readonly minutes: () => number) {}

  async use<Result>(options: DeviceOptions, work: (engine: Engine) => Promise<Result>): Promise<Result> {
    const wait = Math.min(LONGEST_TIMER_MS, 60_000 * this.minutes());
    // Another GPU, or libraries that have been installed since, need a new process.
    const environment = JSON.stringify(environmentFor(options));
    if (this.idle?.environment !== environment || !this.idle.engine.alive) await this.unload();
    const engine = this.takeIdle() ?? new Engine(options, { keepsModel: true });
    try {
      return await work(engine);
    } finally {
      if (engine.alive) {
        void this.unload();
        this.idle = { engine, environment, timer: setTimeout(() => void this.unload(), wait).unref() };
      }
    }
  }

  /** Ends the idle process, which gives all its memory back. False if there was none. */
  async unload(): Promise<boolean> {
    const engine = this.takeIdle();
    await engine?.stop();
    return engine !== undefined;
  }

  dispose(): void {
    void this.unload();
  }

  private takeIdle(): Engine | undefined {
    const { idle } = this;
    clearTimeout(idle?.timer);
    this.idle = undefined;
    return idle?.engine;
  }
}
