import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { UserError } from "../common/errors";
import { keptRanges } from "../inspect/spans";
import type { TokenRange } from "../merci/filters";
import { isScored } from "../runs/analysis";
import { firstToShow } from "../runs/run";
import { isSameTrace, type TraceAddress } from "../views/panel/protocol";
import type { Subject } from "../views/subject";
import { tokensAt } from "../views/token-styles";
import type { TracePage } from "../views/trace-page";
import type { Messages } from "./messages";
import type { OpenRuns } from "./open-runs";
import type { InspectorPanel } from "./panel";
import type { Sidebar } from "./sidebar";
import { addressOf, uriOf, type TraceDocuments } from "./trace/documents";
import { rangeOf } from "./trace/page-source";

/** A response that starts further down than this would be out of sight behind its prompt. */
const FIRST_SCREEN_CHARACTERS = 1500;

/** Working out the panel blocks the host for a moment, and the trace's colours should be sent before that. */
const COLOURS_FIRST_MS = 40;

/** Keeps the editor, the panel and the side bar on the same trace, and on the same token. */
export class Navigator implements vscode.Disposable {
  private current: TraceAddress | undefined;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly runs: OpenRuns,
    private readonly documents: TraceDocuments,
    private readonly panel: InspectorPanel,
    private readonly sidebar: Sidebar,
    messages: Messages,
  ) {
    this.owned = vscode.Disposable.from(
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        const address = editor && addressOf(editor.document.uri);
        if (address) messages.attempt(this.follow(address));
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => messages.attempt(this.followCursor(textEditor))),
    );
  }

  async subject(): Promise<Subject> {
    if (!this.current) throw new UserError("No trace is open. Open a run, and choose a trace in the side bar.");
    return this.runs.locate(this.current);
  }

  async openRun(path: string): Promise<void> {
    // First: a hidden tree puts off its refresh, and the new run's rows could not be revealed.
    await this.sidebar.show();
    await this.openTrace({ run: path, trace: firstToShow(await this.runs.open(path)) });
  }

  async closeRun(path: string): Promise<void> {
    const tabs = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter(({ input }) => input instanceof vscode.TabInputText && addressOf(input.uri)?.run === path);
    await vscode.window.tabGroups.close(tabs);
    await this.runs.close(path);
    if (this.current?.run === path) this.current = undefined;
  }

  async openGroup(run: string, group: number): Promise<void> {
    await this.openTrace({ run, trace: (await this.runs.get(run)).groups[group]!.traces[0]!.index });
  }

  /** Focus stays where it is, so that the keyboard can go on through the side bar or the panel. */
  async openTrace(address: TraceAddress, selected?: TokenRange): Promise<void> {
    const uri = uriOf(await this.runs.locate(address));
    const wasVisible = vscode.window.visibleTextEditors.find(
      ({ document }) => document.uri.toString() === uri.toString(),
    );
    const viewColumn = this.panel.column === vscode.ViewColumn.One ? vscode.ViewColumn.Two : vscode.ViewColumn.One;
    const editor =
      wasVisible ?? (await vscode.window.showTextDocument(uri, { viewColumn, preview: true, preserveFocus: true }));
    const { page } = await this.documents.shownAt(uri);
    if (selected) select(editor, page, selected);
    else if (!wasVisible && page.responseStart > FIRST_SCREEN_CHARACTERS) {
      const start = editor.document.positionAt(page.responseStart);
      editor.revealRange(new vscode.Range(start, start), vscode.TextEditorRevealType.AtTop);
    }
    this.panel.show();
    await this.follow(address);
    if (selected) this.panel.moveCursor(address, selected.start);
  }

  /** Selects the kept span after the cursor, or the one before it, going round at the ends. */
  async goToSpan(direction: "next" | "previous"): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const shown = editor && (await this.documents.shownIn(editor.document));
    if (!editor || !shown || !isScored(shown.trace)) return;
    const { page } = shown;
    const spans = keptRanges(shown.trace);
    const [from, to] = [
      editor.document.offsetAt(editor.selection.start),
      editor.document.offsetAt(editor.selection.end),
    ];
    const span =
      direction === "next"
        ? (spans.find(({ start }) => page.tokens[start]!.start >= to) ?? spans[0])
        : (spans.findLast(({ start }) => page.tokens[start]!.start < from) ?? spans.at(-1));
    if (span) select(editor, page, span);
    else vscode.window.setStatusBarMessage("This trace has no kept spans.", 3000);
  }

  private async follow(address: TraceAddress): Promise<void> {
    this.current = address;
    await delay(COLOURS_FIRST_MS);
    if (!isSameTrace(address, this.current)) return;
    await this.panel.follow(address);
    await this.sidebar.reveal(await this.runs.locate(address));
  }

  private async followCursor({ document, selection }: vscode.TextEditor): Promise<void> {
    const shown = await this.documents.shownIn(document);
    if (!shown) return;
    const { tokens } = shown.page;
    const [from, to] = [document.offsetAt(selection.start), document.offsetAt(selection.end)];
    // A token that holds part of a character selects nothing, so the panel has said which one is meant.
    if (from === to && tokens.some(({ start, end }) => start === from && end === from)) return;
    this.panel.moveCursor(addressOf(document.uri)!, tokensAt(tokens, from).at(-1) ?? null);
  }

  dispose(): void {
    this.owned.dispose();
  }
}

function select(editor: vscode.TextEditor, { tokens }: TracePage, { start, end }: TokenRange): void {
  const range = rangeOf(editor.document, { start: tokens[start]!.start, end: tokens[end - 1]!.end });
  editor.selection = new vscode.Selection(range.end, range.start);
  editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
