import { basename } from "node:path";
import * as vscode from "vscode";
import { expectedFailure } from "../common/errors";
import { compact, counted, decimal, excerpt } from "../common/text";
import { briefly, changesIn } from "../inspect/changes";
import { known, meanOfKnown } from "../merci/statistics";
import { analyseGroup, type TraceAnalysis } from "../runs/analysis";
import { instrumentsOf, notesOf, provenanceOf } from "../runs/notes";
import type { Run, RunGroup } from "../runs/run";
import { questionOf } from "../traces/trace";
import type { TraceAddress } from "../views/panel/protocol";
import type { Subject } from "../views/subject";
import { figuresOf } from "../views/trace-page";
import type { OpenRuns } from "./open-runs";
import type { Viewpoint } from "./viewpoint";

const SIDEBAR_ID = "merciLens.runs";

/** Positions, not objects, so that a row stays itself when its run is read again. */
export type Row = { run: string } & (
  | { kind: "run" }
  | { kind: "step"; step: number | null }
  | { kind: "group"; group: number }
  | { kind: "trace"; group: number; trace: number }
);

const { Collapsed, None } = vscode.TreeItemCollapsibleState;

function hasSteps(run: Run): boolean {
  return run.groups.some(({ step }) => step !== null);
}

function traceIcon({ right, scored }: TraceAnalysis): vscode.ThemeIcon {
  if (!scored) return new vscode.ThemeIcon("circle-slash");
  if (right === null) return new vscode.ThemeIcon("circle-outline");
  return new vscode.ThemeIcon(
    right ? "check" : "close",
    new vscode.ThemeColor(`testing.icon${right ? "Passed" : "Failed"}`),
  );
}

/** Runs, steps, groups and traces. Tooltips are plain strings, which the editor never reads as Markdown. */
export class Sidebar implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  readonly onDidChangeTreeData: vscode.Event<void>;
  private readonly view: vscode.TreeView<Row>;
  private revealing = Promise.resolve();

  constructor(
    private readonly runs: OpenRuns,
    private readonly viewpoint: Viewpoint,
  ) {
    this.onDidChangeTreeData = runs.onDidChange;
    this.view = vscode.window.createTreeView(SIDEBAR_ID, { treeDataProvider: this, showCollapseAll: true });
  }

  async show(): Promise<void> {
    await vscode.commands.executeCommand(`${SIDEBAR_ID}.focus`, { preserveFocus: true });
  }

  /** Only while the side bar is showing. Reveals take turns: two at once lose each other's rows. */
  reveal({ run, group, trace }: Subject): Promise<void> {
    const row: Row = { kind: "trace", run: run.path, group: group.index, trace: trace.index };
    const attempt = async (): Promise<void> => {
      if (this.runs.paths.includes(run.path) && this.view.visible) await this.view.reveal(row);
    };
    // A refresh under way can drop the row too. If it happens twice, all that is lost is a highlight.
    return (this.revealing = this.revealing
      .then(attempt)
      .catch(attempt)
      .catch(() => {}));
  }

  async getChildren(row?: Row): Promise<Row[]> {
    if (!row) return this.runs.paths.map((run) => ({ kind: "run", run }));
    const run = await this.runs.get(row.run);
    if (row.kind === "trace") return [];
    if (row.kind === "group") {
      return run.groups[row.group]!.traces.map(({ index }) => ({ ...row, kind: "trace", trace: index }));
    }
    if (row.kind === "run" && hasSteps(run)) {
      const steps = [...new Set(run.groups.map(({ step }) => step))].sort((a, b) => (a ?? -1) - (b ?? -1));
      return steps.map((step) => ({ kind: "step", run: row.run, step }));
    }
    return groupsUnder(row, run).map(({ index }) => ({ kind: "group", run: row.run, group: index }));
  }

  async getParent(row: Row): Promise<Row | undefined> {
    if (row.kind === "run") return undefined;
    if (row.kind === "trace") return { kind: "group", run: row.run, group: row.group };
    const run = await this.runs.get(row.run);
    if (row.kind === "step" || !hasSteps(run)) return { kind: "run", run: row.run };
    return { kind: "step", run: row.run, step: run.groups[row.group]!.step };
  }

  async getTreeItem(row: Row): Promise<vscode.TreeItem> {
    const id = JSON.stringify(row, ["kind", "run", "step", "group", "trace"]);
    try {
      return {
        id,
        contextValue: row.kind,
        collapsibleState: Collapsed,
        ...this.describe(row, await this.runs.get(row.run)),
      };
    } catch (error) {
      const problem = expectedFailure(error);
      if (problem === null) throw error;
      const iconPath = new vscode.ThemeIcon("error");
      return { id, contextValue: row.kind, label: basename(row.run), description: problem, tooltip: problem, iconPath };
    }
  }

  private describe(row: Row, run: Run): vscode.TreeItem {
    const { lens } = this.viewpoint;
    if (row.kind === "trace") {
      const group = run.groups[row.group]!;
      const trace = analyseGroup(group, lens.settings).traces.find(({ index }) => index === row.trace)!;
      const change = changesIn(group, lens)[trace.number - 1];
      const address: TraceAddress = { run: row.run, trace: row.trace };
      return {
        label: `Trace ${trace.number} ${briefly(change)}`.trimEnd(),
        description: `reward ${compact(trace.reward)} · ${trace.scored ? `bonus ${decimal(trace.scored.bonus)}` : "unscored"}`,
        tooltip: known([figuresOf(trace), change?.text, excerpt(trace.trace.response, 300)]).join("\n\n"),
        iconPath: traceIcon(trace),
        collapsibleState: None,
        command: { command: "merciLens.openTrace", title: "Open Trace", arguments: [address] },
      };
    }
    const groups = groupsUnder(row, run).map((group) => analyseGroup(group, lens.settings));
    const traces = groups.flatMap((group) => group.traces);
    const reward = meanOfKnown(traces.map((trace) => trace.reward));
    const bonus = meanOfKnown(traces.map((trace) => trace.scored?.bonus ?? null));
    const figures = `reward ${decimal(reward, 2)} · bonus ${decimal(bonus)}`;
    const changed = known(groupsUnder(row, run).flatMap((group) => changesIn(group, lens))).length;
    const description = lens.settings === lens.saved ? figures : `what-if: ${changed} changed · ${figures}`;
    const means = `Means of ${counted(traces.length, "trace")}: ${figures}`;
    if (row.kind === "step")
      return { label: row.step === null ? "No step" : `Step ${row.step}`, description, tooltip: means };
    if (row.kind === "run") {
      const tooltip = [run.path, means, ...provenanceOf(traces), ...instrumentsOf(traces)].join("\n");
      const label = basename(run.path).replace(/\.merci\.jsonl$/, "");
      return { label, description, tooltip, iconPath: new vscode.ThemeIcon("graph") };
    }
    const notes = notesOf(groups[0]!, run.usualGroupSize);
    const question = questionOf(traces[0]!.trace);
    return {
      label: excerpt(groups[0]!.name, 24),
      description: [description, ...notes.map(({ mark }) => mark), excerpt(question, 80)].join(" · "),
      tooltip: [excerpt(question, 400), means, ...notes.map(({ text }) => text)].join("\n\n"),
    };
  }

  dispose(): void {
    this.view.dispose();
  }
}

function groupsUnder(row: Row, run: Run): RunGroup[] {
  if (row.kind === "run") return run.groups;
  return row.kind === "step" ? run.groups.filter(({ step }) => step === row.step) : [run.groups[row.group]!];
}
