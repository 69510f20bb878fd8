import { basename } from "node:path";
import * as vscode from "vscode";
import { UserError } from "../common/errors";
import { analyseGroup, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import { readRun, type Run, type RunGroup } from "../runs/run";
import type { TraceAddress } from "../views/panel-protocol";
import type { Messages } from "./messages";
import { methodSettings, SECTION } from "./settings";

const STATE_KEY = "openRuns";

export interface Located {
  run: Run;
  group: GroupAnalysis;
  trace: TraceAnalysis;
}

/** The runs in the side bar, read when first needed, and their numbers under the current settings. */
export class OpenRuns implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  /** A run was opened, read again or closed, or a setting moved. */
  readonly onDidChange = this.changed.event;

  private readonly loaded = new Map<string, Promise<Run>>();
  private analyses = new WeakMap<RunGroup, GroupAnalysis>();
  private readonly watcher = vscode.workspace.onDidChangeConfiguration((event) => {
    if (!event.affectsConfiguration(SECTION)) return;
    this.analyses = new WeakMap();
    this.changed.fire();
  });

  constructor(
    private readonly state: vscode.Memento,
    private readonly messages: Messages,
  ) {}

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

  analyse(group: RunGroup): GroupAnalysis {
    if (!this.analyses.has(group)) this.analyses.set(group, analyseGroup(group, methodSettings()));
    return this.analyses.get(group)!;
  }

  async locate({ run: path, trace: index }: TraceAddress): Promise<Located> {
    const run = await this.get(path);
    const holder = run.groups.find(({ traces }) => traces.some((trace) => trace.index === index));
    if (!holder) throw new UserError(`${basename(path)} no longer has a trace ${index + 1}. Open the run again.`);
    const group = this.analyse(holder);
    return { run, group, trace: group.traces.find((trace) => trace.index === index)! };
  }

  dispose(): void {
    this.watcher.dispose();
    this.changed.dispose();
  }
}
