import { setTimeout as pause } from "node:timers/promises";
import type { Reporter } from "../../common/reporter";

/** For a reply that does not say how long to wait. */
const PAUSES_S = [1, 4, 15, 30, 60];
/** The hub counts requests over five minutes. */
const LONGEST_PAUSE_S = 310;

/** An HTTP 429. */
export class RateLimited extends Error {
  /** How long the reply asks for. */
  readonly seconds: number | undefined;

  constructor({ headers }: Response) {
    super("HTTP 429 (too many requests; it allows more with HF_TOKEN set)");
    const asked = headers.get("retry-after") ?? /\bt=(\d+)/.exec(headers.get("ratelimit") ?? "")?.[1] ?? "";
    const seconds = /^\d+$/.test(asked) ? Number(asked) : (Date.parse(asked) - Date.now()) / 1000;
    this.seconds = Number.isNaN(seconds) ? undefined : Math.max(0, Math.ceil(seconds));
  }
}

/** Tries again after each 429, for as long as that is reasonable. */
export async function withinRateLimit<Result>(attempt: () => Promise<Result>, reporter: Reporter): Promise<Result> {
  for (const usual of PAUSES_S) {
    try {
      return await attempt();
    } catch (error) {
      const seconds = error instanceof RateLimited ? (error.seconds ?? usual) : Infinity;
      if (seconds > LONGEST_PAUSE_S) throw error;
      reporter.progress({ stage: `The hub has had too many requests. Trying again in ${seconds} s` });
      await pause(1000 * seconds);
    }
  }
  return attempt();
}
