import * as vscode from "vscode";
import type { TraceAddress } from "../views/panel-protocol";
import type { Messages } from "./messages";
import type { OpenRuns } from "./open-runs";
import type { GroupPanel } from "./panel";
import type { Sidebar } from "./sidebar";
import { addressOf, uriOf, type TraceDocuments } from "./trace/documents";

/** A response that starts further down than this would be out of sight behind its prompt. */
const FIRST_SCREEN_CHARACTERS = 1800;

/** Keeps the editor, the panel and the side bar on the same trace. */
export class Navigator implements vscode.Disposable {
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly runs: OpenRuns,
    private readonly documents: TraceDocuments,
    private readonly panel: GroupPanel,
    private readonly sidebar: Sidebar,
    messages: Messages,
  ) {
    this.owned = vscode.Disposable.from(
      panel.onDidChooseTrace((address) => messages.attempt(this.openTrace(address))),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        const address = editor && addressOf(editor.document.uri);
        if (address) messages.attempt(this.follow(address));
      }),
    );
  }

  async openRun(path: string): Promise<void> {
    // First: a hidden tree puts off its refresh, and the new run's rows could not be revealed.
    await this.sidebar.show();
    const run = await this.runs.open(path);
    const address = { run: path, trace: run.traces.find(({ measurement }) => measurement)?.index ?? 0 };
    await this.openTrace(address);
  }

  async closeRun(path: string): Promise<void> {
    const tabs = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter(({ input }) => input instanceof vscode.TabInputText && addressOf(input.uri)?.run === path);
    await vscode.window.tabGroups.close(tabs);
    await this.runs.close(path);
  }

  /** Focus stays where it is, so that the keyboard can go on through the side bar or the charts. */
  async openTrace(address: TraceAddress): Promise<void> {
    const uri = uriOf(await this.runs.locate(address));
    const viewColumn = this.panel.column === vscode.ViewColumn.One ? vscode.ViewColumn.Two : vscode.ViewColumn.One;
    const editor = await vscode.window.showTextDocument(uri, { viewColumn, preview: true, preserveFocus: true });
    const { responseStart } = (await this.documents.traceAt(uri)).page;
    if (responseStart > FIRST_SCREEN_CHARACTERS) {
      const start = editor.document.positionAt(responseStart);
      editor.revealRange(new vscode.Range(start, start), vscode.TextEditorRevealType.AtTop);
    }
    this.panel.show();
    await this.follow(address);
  }

  private async follow(address: TraceAddress): Promise<void> {
    await this.panel.follow(address);
    await this.sidebar.reveal(await this.runs.locate(address));
  }

  dispose(): void {
    this.owned.dispose();
  }
}
