import { setTimeout as sleep } from "node:timers/promises";
import { toFailure } from "../common/errors";
import type { Message } from "../common/remedies";
import { isFolder } from "../common/files";
import { filesOfRun } from "../rollouts/files/run-files";
import { groupSummaries } from "../features/overview/group-summary";
import type { GroupOutline } from "../runs/run";
import { StoredRun } from "../runs/stored-run";
import { InputChanged } from "../rollouts/import";
import { packGroups } from "./packed-groups";
import type { RunEvent, RunSource } from "./protocol";
import { LiveValidation } from "./validation";

/** A run that takes longer than this to read is shown before its end. */
const FIRST_SHOWING_MS = 500;
const SHOWING_INTERVAL_MS = 1000;
const POLL_MS = 1500;
const RETRY_MS = 50;

/** Reads a run, goes on reading what a trainer adds, and tells of every change to its outline. */
export class Follower {
  stored: StoredRun;
  readonly validation: LiveValidation;
  /** Resolves when the first pass has ended. */
  whole: Promise<void> = Promise.resolve();
  private told: { groups: readonly GroupOutline[]; isBeingRead: boolean } = { groups: [], isBeingRead: true };
  private warnings: Message[] = [];
  private readonly closing = new AbortController();
  /** Resolves when nothing reads the files any more. */
  private following: Promise<void> = Promise.resolve();

  constructor(
    readonly source: RunSource,
    private readonly send: (event: RunEvent) => void,
  ) {
    this.stored = this.store(true);
    this.validation = new LiveValidation(source, (warning) => this.warnings.push(warning));
  }

  private store(following: boolean): StoredRun {
    const { paths, layout, settings } = this.source;
    const wanted = settings && { summaries: groupSummaries, settings };
    // The bundles lie side by side.
    return new StoredRun(paths, { ...layout, following, wanted, bundles: __dirname }, (warning) =>
      this.warnings.push(warning),
    );
  }

  /** Resolves when there is a group to show, or a folder turns out to have none yet. */
  open(): Promise<void> {
    return new Promise((resolve, reject: (error: Error) => void) => {
      let isShown = false;
      const show = (): void => {
        isShown = true;
        this.tell();
        resolve();
      };
      this.whole = this.firstPass(show);
      this.following = this.whole
        .then(() => this.follow())
        .catch((error: Error) => {
          if (!isShown) return reject(error);
          this.tell();
          this.send({ type: "stopped", failure: toFailure(error), isStale: error instanceof InputChanged });
        });
    });
  }

  private async firstPass(show: () => void): Promise<void> {
    let timer: NodeJS.Timeout;
    const showIn = (wait: number): void => {
      timer = setTimeout(() => {
        // Once a second group has begun, the first is most likely whole.
        const hasSome = this.stored.groupCount > 1;
        if (hasSome) show();
        showIn(hasSome ? SHOWING_INTERVAL_MS : RETRY_MS);
      }, wait);
    };
    showIn(FIRST_SHOWING_MS);
    await this.stored.read().finally(() => clearTimeout(timer));
    const isAwaited = this.source.paths.every(
      (path) => isFolder(path) && filesOfRun([path], "runs").training.length === 0,
    );
    if (this.stored.groupCount === 0 && !isAwaited) {
      // Following waits for what it cannot read. Read plainly, the files say what is wrong with them.
      this.stored.close();
      this.warnings = [];
      await (this.stored = this.store(false)).read();
    }
    show();
  }

  private async follow(): Promise<void> {
    for (;;) {
      // An outline with nothing new in it still has the overview drawn again.
      if (this.stored.hasValidation && (await this.validation.read())) this.told = { ...this.told };
      this.tell();
      await sleep(POLL_MS, undefined, { signal: this.closing.signal });
      await this.stored.read();
      this.tell();
    }
  }

  /** Call before any answer, so that the answer fits the outline that the asker has. */
  tell(): void {
    if (this.warnings.length > 0) this.send({ type: "warnings", messages: this.warnings.splice(0) });
    const { run, bytes } = this.stored;
    if (run === this.told) return;
    const changed = run.groups.filter((group) => group !== this.told.groups[group.index]);
    this.told = run;
    this.send({ type: "outline", changed: packGroups(changed), isBeingRead: run.isBeingRead, bytes });
  }

  /** For a small run whose thread lives on with another run. */
  close(): void {
    this.closing.abort();
    void this.following.then(() => [this.stored, this.validation].forEach((files) => files.close()));
  }
}
