import * as vscode from "vscode";
import { Cancelled, UserError } from "../common/errors";
import type { AskOptions } from "../features/served-run";
import type { Settings } from "../method/settings";
import type { Note } from "../features/notes/note";
import { RunReader } from "../service/client";
import { groupHolding, runName } from "../runs/run";
import type { TraceAddress } from "../features/trace/address";
import { subjectOf, type Subject } from "../features/trace/subject";
import { describeLayout } from "./layout-pickers";
import type { LayoutChoices } from "./layout-choices";
import type { Messages } from "./messages";
import type { NoteStore } from "./notes/store";
import type { ViewSettings } from "./view-settings";

const [STATE_KEY, TOGETHER_KEY] = ["openRuns", "comparedRuns"];
/** Growth that comes faster than this is announced as one change. */
const GROWTH_PAUSE_MS = 250;

/** A run is known by its files and folders. No path holds the separator. */
export const runKeyOf = (paths: readonly string[]): string => paths.join("\0");
export const pathsOf = (run: string): string[] => run.split("\0");

/**
 * The runs in the side bar, read when first needed and followed from then on. Each has a service to itself, so that one
 * run cannot hold up or take down another, except that the runs that were last compared share one.
 */
export class OpenRuns implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  /** A run was opened, grew or was closed, or a setting or a note changed. */
  readonly onDidChange = this.changed.event;

  private readonly readers = new Map<string, { reader: RunReader; opened: Promise<RunReader> }>();
  private readonly watcher: vscode.Disposable;
  private growth: NodeJS.Timeout | undefined;

  constructor(
    private readonly state: vscode.Memento,
    private readonly layoutChoices: LayoutChoices,
    private readonly viewSettings: ViewSettings,
    private readonly notes: NoteStore,
    private readonly messages: Messages,
  ) {
    this.watcher = vscode.Disposable.from(
      ...[viewSettings, notes].map((source) => source.onDidChange(() => this.changed.fire())),
    );
    void this.setKeys(this.keys);
  }

  get keys(): string[] {
    return this.state.get<string[]>(STATE_KEY, []);
  }

  /** The runs that have been needed so far. Unlike `get`, this starts no reading. */
  get started(): [run: string, reader: RunReader][] {
    return [...this.readers].map(([run, { reader }]) => [run, reader]);
  }

  /** Reads the files afresh, and asks for their fields if it must. */
  open(run: string): Promise<RunReader> {
    this.forget(run);
    return this.add(run);
  }

  private async add(run: string): Promise<RunReader> {
    let attempts = 0;
    try {
      const reader = await this.layoutChoices.asking(pathsOf(run), () => {
        if (attempts++ > 0) this.forget(run);
        return this.get(run);
      });
      if (!this.keys.includes(run)) await this.setKeys([...this.keys, run]);
      return reader;
    } finally {
      this.changed.fire();
    }
  }

  /** Reads the runs afresh into one service. */
  async openTogether(runs: string[]): Promise<void> {
    await this.state.update(TOGETHER_KEY, runs);
    for (const run of runs) this.forget(run);
    for (const run of new Set(runs)) await this.add(run);
  }

  async ask(runs: string[], question: string, request: unknown, options?: AskOptions): Promise<unknown> {
    const readers = await Promise.all(runs.map((run) => this.get(run)));
    if (readers.every(({ thread }) => thread === readers[0]!.thread))
      return RunReader.ask(readers, question, request, options);
    // Opening announces a change, at which the page asks again.
    await this.openTogether(runs);
    throw new Cancelled();
  }

  async close(run: string): Promise<void> {
    this.forget(run);
    await this.setKeys(this.keys.filter((other) => other !== run));
    this.changed.fire();
  }

  get(run: string): Promise<RunReader> {
    if (!this.readers.has(run)) this.start(run);
    return this.readers.get(run)!.opened;
  }

  async locate(address: TraceAddress): Promise<Subject> {
    const reader = await this.get(address.run);
    await reader.until(({ size, isBeingRead }) => address.trace < size || !isBeingRead);
    const { outline } = reader;
    const group = groupHolding(outline, address.trace);
    if (!group)
      throw new UserError(
        `${outline.name} no longer has a trace ${address.trace + 1}. Choose a trace in the side bar.`,
      );
    const subject = subjectOf(
      address,
      outline,
      await reader.load(group),
      this.viewSettings.inUse,
      this.notesOf(address.run),
    );
    return address.beside ? { ...subject, beside: await this.locate(address.beside) } : subject;
  }

  notesOf(run: string): Note[] {
    return this.notes.of(pathsOf(run));
  }

  private async setKeys(keys: string[]): Promise<void> {
    void vscode.commands.executeCommand("setContext", "merciLens.hasRun", keys.length > 0);
    await this.state.update(STATE_KEY, keys);
  }

  private start(run: string): void {
    const paths = pathsOf(run);
    const layout = this.layoutChoices.of(paths);
    // These change the rewards, and may have been chosen long ago.
    if (layout.rewardWeights ?? layout.filter ?? layout.format ?? layout.wholeEpisode) {
      this.messages.inform(`${runName(paths)} is read with ${describeLayout(layout)}.`);
    }
    const together = this.state.get<string[]>(TOGETHER_KEY, []);
    const partner = this.started.find(
      ([other]) => other !== run && [run, other].every((one) => together.includes(one)),
    );
    const reader = new RunReader(
      { paths, layout, settings: this.settingsIfUsable() },
      {
        changed: () => this.keys.includes(run) && this.announceGrowth(),
        warn: (warnings) => this.messages.warn(warnings, run),
        stopped: (error, isStale) => {
          if (!isStale) return this.messages.fail(error);
          vscode.window.setStatusBarMessage("Merci Lens: a run's files changed, so it was read again.", 5000);
          this.forget(run);
          this.changed.fire();
        },
      },
      partner?.[1].thread.isRunning ? partner[1].thread : undefined,
    );
    const progress = { location: vscode.ProgressLocation.Window, title: "Reading a run" };
    const opened = Promise.resolve(vscode.window.withProgress(progress, () => reader.ask("open", null))).then(
      () => reader,
      async (error: Error) => {
        await reader.close();
        throw error;
      },
    );
    this.readers.set(run, { reader, opened });
  }

  /** A run opens even under settings that are wrong, and its rows then say what is wrong with them. */
  private settingsIfUsable(): Settings | undefined {
    try {
      return this.viewSettings.inUse.settings;
    } catch {
      return undefined;
    }
  }

  /** A run that shares its service with a large one is forgotten with it, and read again when it is next needed. */
  private forget(run: string): void {
    const { thread, mayBeLarge } = this.readers.get(run)?.reader ?? {};
    for (const [other, reader] of this.started) {
      if (other !== run && !(mayBeLarge && reader.thread === thread)) continue;
      void reader.close();
      this.readers.delete(other);
    }
  }

  private announceGrowth(): void {
    this.growth ??= setTimeout(() => {
      this.growth = undefined;
      this.changed.fire();
    }, GROWTH_PAUSE_MS);
  }

  dispose(): void {
    clearTimeout(this.growth);
    for (const run of [...this.readers.keys()]) this.forget(run);
    this.watcher.dispose();
    this.changed.dispose();
  }
}
