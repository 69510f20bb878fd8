import { basename } from "node:path";
import * as vscode from "vscode";
import { UserError } from "../common/errors";
import { readRun } from "../runs/read";
import type { Run } from "../runs/run";
import type { TraceAddress } from "../views/panel/protocol";
import { subjectOf, type Subject } from "../views/subject";
import type { Messages } from "./messages";
import type { Viewpoint } from "./viewpoint";

const STATE_KEY = "openRuns";

/** The runs in the side bar, read when first needed, and their numbers under the current settings. */
export class OpenRuns implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  /** A run was opened, read again or closed, or a setting moved. */
  readonly onDidChange = this.changed.event;

  private readonly loaded = new Map<string, Promise<Run>>();
  private readonly watcher: vscode.Disposable;

  constructor(
    private readonly state: vscode.Memento,
    private readonly viewpoint: Viewpoint,
    private readonly messages: Messages,
  ) {
    this.watcher = viewpoint.onDidChange(() => this.changed.fire());
  }

  get paths(): string[] {
    return this.state.get<string[]>(STATE_KEY, []);
  }

  /** Reads the file afresh, since it may have been scored again. */
  async open(path: string): Promise<Run> {
    this.loaded.delete(path);
    const run = await this.get(path);
    if (!this.paths.includes(path)) await this.state.update(STATE_KEY, [...this.paths, path]);
    this.changed.fire();
    return run;
  }

  async close(path: string): Promise<void> {
    this.loaded.delete(path);
    await this.state.update(
      STATE_KEY,
      this.paths.filter((other) => other !== path),
    );
    this.changed.fire();
  }

  get(path: string): Promise<Run> {
    if (!this.loaded.has(path)) this.loaded.set(path, this.read(path));
    return this.loaded.get(path)!;
  }

  private async read(path: string): Promise<Run> {
    const warnings: string[] = [];
    const run = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Reading a run" },
      () => readRun(path, (warning) => warnings.push(warning)),
    );
    this.messages.warn(warnings);
    return run;
  }

  async locate({ run, trace }: TraceAddress): Promise<Subject> {
    const subject = subjectOf(await this.get(run), trace, this.viewpoint.lens);
    if (!subject) throw new UserError(`${basename(run)} no longer has a trace ${trace + 1}. Open the run again.`);
    return subject;
  }

  dispose(): void {
    this.watcher.dispose();
    this.changed.dispose();
  }
}
