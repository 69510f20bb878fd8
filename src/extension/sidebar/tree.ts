import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { Cancelled, describeFailure } from "../../common/errors";
import type { RunReader } from "../../service/client";
import type { SettingsInUse } from "../../features/what-if/changes";
import type { Summary } from "../../features/table/summary";
import { rememberLast } from "../../method/remember";
import { runName, type RunOutline } from "../../runs/run";
import { pathsOf, type OpenRuns } from "../open-runs";
import type { Drafts } from "../trace/drafts";
import type { ViewSettings } from "../view-settings";
import { branchItem, traceItem } from "./items";
import { childrenOf, groupsUnder, parentOf, type Row } from "./rows";

const SIDEBAR_ID = "merciLens.runs";
/** Above this, a mean bonus over many groups would take too long after every change of a setting. */
const SUMMED_UP_BYTES = 30e6;
/** A row whose summary takes longer is shown without it at first. */
const SUMMARY_WAIT_MS = 300;

/** By row. They are kept, or the refresh that a late one causes would ask for it again. */
const summariesOf = rememberLast<RunOutline, [SettingsInUse], Map<string, Promise<Summary | null>>>(() => new Map());

function nullIfCancelled(error: unknown): null {
  if (error instanceof Cancelled) return null;
  throw error;
}

/** Runs, steps, groups and traces. */
export class Sidebar implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Row>;
  private readonly owned: vscode.Disposable;
  private revealing = Promise.resolve();
  /** What was to be revealed while the side bar was hidden. */
  private missed: Row | undefined;
  private last: Row | undefined;
  private lateSummaries = 0;

  constructor(
    private readonly runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
    private readonly drafts: Drafts,
  ) {
    this.view = vscode.window.createTreeView(SIDEBAR_ID, { treeDataProvider: this, showCollapseAll: true });
    this.owned = vscode.Disposable.from(
      this.view,
      this.changed,
      runs.onDidChange(() => this.changed.fire()),
      drafts.onDidScore(() => {
        this.changed.fire();
        // The edit's bonus stands in its original's row, which a reload may have folded away.
        if (this.last) void this.reveal(this.last);
      }),
      this.view.onDidChangeVisibility(({ visible }) => visible && this.missed && this.reveal(this.missed)),
    );
  }

  async show(): Promise<void> {
    await vscode.commands.executeCommand(`${SIDEBAR_ID}.focus`, { preserveFocus: true });
  }

  /** Only while the side bar is showing. Reveals take turns: two at once lose each other's rows. */
  reveal(row: Row): Promise<void> {
    this.last = row;
    const attempt = async (): Promise<void> => {
      this.missed = this.view.visible ? undefined : row;
      if (this.runs.keys.includes(row.run) && this.view.visible) await this.view.reveal(row, { expand: true });
    };
    // A refresh under way can drop the row too. If it happens twice, all that is lost is a highlight.
    return (this.revealing = this.revealing
      .then(attempt)
      .catch(attempt)
      .catch(() => {}));
  }

  async getChildren(row?: Row): Promise<Row[]> {
    if (!row) return this.runs.keys.map((run) => ({ kind: "run", run }));
    // The run's own row says why it cannot be read.
    const reader = await this.runs.get(row.run).catch(() => null);
    return reader ? childrenOf(row, reader.outline) : [];
  }

  async getParent(row: Row): Promise<Row | undefined> {
    return parentOf(row, (await this.runs.get(row.run)).outline);
  }

  async getTreeItem(row: Row): Promise<vscode.TreeItem> {
    const id = JSON.stringify(row, ["kind", "run", "step", "from", "group", "trace"]);
    const item = { id, contextValue: row.kind, collapsibleState: vscode.TreeItemCollapsibleState.Collapsed };
    try {
      if (row.kind === "trace") {
        const subject = await this.runs.locate({ run: row.run, trace: row.trace });
        return { ...item, ...traceItem(subject, this.drafts.editIn(subject)?.trace) };
      }
      const reader = await this.runs.get(row.run);
      const summary = await this.summaryOf(row, id, reader);
      const { settings, saved } = this.viewSettings.inUse;
      return { ...item, ...branchItem(row, reader.outline, summary, settings !== saved) };
    } catch (error) {
      const label = runName(pathsOf(row.run));
      if (error instanceof Cancelled) return { ...item, label };
      const problem = describeFailure(error);
      if (problem === null) throw error;
      const iconPath = new vscode.ThemeIcon("error");
      return { id, contextValue: row.kind, label, description: problem, tooltip: problem, iconPath };
    }
  }

  private async summaryOf(row: Row, topic: string, reader: RunReader): Promise<Summary | null> {
    const { outline } = reader;
    if (row.kind !== "group" && (outline.isBeingRead || reader.bytes > SUMMED_UP_BYTES)) return null;
    const { inUse } = this.viewSettings;
    const asked = summariesOf(outline, inUse);
    if (!asked.has(topic)) {
      const groups = groupsUnder(row, outline).map(({ index }) => index);
      asked.set(topic, reader.ask("summary", { groups, inUse }, { topic }).catch(nullIfCancelled));
    }
    const summary = asked.get(topic)!;
    const inTime = await Promise.race([summary, delay(SUMMARY_WAIT_MS)]);
    if (inTime !== undefined) return inTime;
    this.lateSummaries++;
    void summary.catch(() => {}).then(() => --this.lateSummaries === 0 && this.changed.fire());
    return null;
  }

  dispose(): void {
    this.owned.dispose();
  }
}
