import { worded, type Message } from "../common/remedies";
import type { Messages } from "./messages";

/** Warnings that come together are shown as one. */
const GATHERING_MS = 500;
/** A job may warn of many traces, and their notifications must not push its progress bar away. */
const QUIET_MS = 60_000;

/** These say that a job will be slow, so none may be hidden behind another warning. */
const isAboutDevice = (warning: Message): boolean =>
  /^(?:Running|Sampling) on |is run layer by layer/.test(worded(warning, "editor"));

/** Shows one job's warnings while it runs, when it can still be cancelled. */
export class JobWarnings {
  private waiting: Message[] = [];
  private timer: NodeJS.Timeout | undefined;
  private lastShown = -Infinity;

  constructor(private readonly messages: Messages) {}

  readonly add = (warning: Message): void => {
    if (isAboutDevice(warning)) return this.messages.warn([warning]);
    this.waiting.push(warning);
    this.timer ??= setTimeout(this.show, Math.max(GATHERING_MS, this.lastShown + QUIET_MS - performance.now()));
  };

  /** Call this when the job ends, too. */
  readonly show = (): void => {
    clearTimeout(this.timer);
    this.messages.warn(this.waiting);
    [this.waiting, this.timer, this.lastShown] = [[], undefined, performance.now()];
  };
}
