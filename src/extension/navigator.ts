import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { UserError } from "../common/errors";
import { both, type Both } from "../features/compare/pairing";
import { keptRanges } from "../features/trace/spans";
import type { TokenRange } from "../method/filters";
import { known } from "../method/statistics";
import { isScored } from "../runs/analysis";
import { firstScoredIn, firstToShow, stepsOf } from "../runs/run";
import { tokensOf, type Place } from "../features/trace/place";
import { isSameTrace, type TraceAddress } from "../features/trace/address";
import type { Subject } from "../features/trace/subject";
import { tokensAt } from "../features/trace/token-styles";
import type { TextSpan } from "../method/noise/tags";
import { charactersUnder, spanOfPlace, type TracePage } from "../features/trace/trace-page";
import type { Messages } from "./messages";
import type { OpenRuns } from "./open-runs";
import type { InspectorPanel } from "./panels/inspector";
import type { Sidebar } from "./sidebar/tree";
import { columnBesideInspector, inspectorColumn } from "./tabs";
import { addressOf, uriOf, type TraceDocuments } from "./trace/documents";
import { isDraftShowing, type Drafts } from "./trace/drafts";
import { rangeOf } from "./trace/page-source";

/** A response that starts further down than this would be out of sight behind its prompt. */
const FIRST_SCREEN_CHARACTERS = 1500;

/** Working out the panel blocks the host for a moment, and the trace's colours should be sent before that. */
const COLOURS_FIRST_MS = 40;

/** Keeps the editor, the panel and the side bar on the same trace, and on the same token. */
export class Navigator implements vscode.Disposable {
  private readonly followed = new vscode.EventEmitter<Subject>();
  readonly onDidFollow = this.followed.event;

  current: TraceAddress | undefined;
  private lastSelected: { address: TraceAddress; span: TextSpan | undefined } | undefined;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly runs: OpenRuns,
    private readonly documents: TraceDocuments,
    drafts: Drafts,
    private readonly panel: InspectorPanel,
    private readonly sidebar: Sidebar,
    private readonly messages: Messages,
    private readonly showOverview: (run: string) => Promise<void>,
  ) {
    this.owned = vscode.Disposable.from(
      this.followed,
      panel.onDidRestore((address) =>
        messages.attempt(isDraftShowing() || isBoardShowing() ? this.follow(address) : this.openTrace(address)),
      ),
      drafts.onDidTurnTo((origin) => {
        if (runs.keys.includes(origin.run) && !isSameTrace(origin, this.current)) messages.attempt(this.follow(origin));
      }),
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

  showSidebar(): Promise<void> {
    return this.sidebar.show();
  }

  async openRun(run: string): Promise<void> {
    // First: a hidden tree puts off its refresh, and the new run's rows could not be revealed.
    await this.sidebar.show();
    const reader = await this.runs.open(run);
    const showFirst = async (): Promise<void> => {
      const { outline } = reader;
      const steps = known(stepsOf(outline));
      if (steps.length <= (outline.isBeingRead ? 0 : 1)) {
        return this.openTrace({ run, trace: firstScoredIn(await reader.load(firstToShow(outline))) });
      }
      await Promise.all([this.showOverview(run), this.sidebar.reveal({ kind: "run", run })]);
    };
    if (reader.outline.size > 0) return showFirst();
    const whenIdle = (): Promise<void> | undefined => (this.current ? undefined : showFirst());
    this.messages.attempt(reader.until(({ size }) => size > 0).then(whenIdle));
  }

  /** Opens a run that was made from another: at the same trace if that is what the user is on, and else quietly. */
  async moveOn(from: string, run: string): Promise<void> {
    const { outline } = await this.runs.open(run);
    if (this.current && this.current.run !== from) return;
    const trace = this.current?.trace ?? 0;
    await this.openTrace({ run, trace: trace < outline.size ? trace : 0 });
  }

  async closeRun(run: string): Promise<void> {
    const tabs = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter(({ input }) => {
        const address = input instanceof vscode.TabInputText ? addressOf(input.uri) : undefined;
        return [address?.run, address?.beside?.run].includes(run);
      });
    await vscode.window.tabGroups.close(tabs);
    await this.runs.close(run);
    if ([this.current?.run, this.current?.beside?.run].includes(run)) this.setCurrent(undefined);
    // The tree has been drawn anew, and may have lost its place.
    else if (this.current) await this.follow(this.current);
  }

  async openGroup(run: string, group: number): Promise<void> {
    await this.openTrace({ run, trace: (await this.runs.get(run)).outline.groups[group]!.members[0]! });
  }

  /** Turns the Inspector to a run, unless it is there already. No trace is opened over the page in front. */
  async inspectRun(run: string): Promise<void> {
    if (run !== this.current?.run) await this.follow({ run, trace: 0 });
  }

  async revealStep(run: string, step: number | null): Promise<void> {
    await this.sidebar.show();
    await this.sidebar.reveal({ kind: "step", run, step });
  }

  /** Next to each other, and to the right of the comparison that they were chosen in. */
  async openPair(addresses: Both<TraceAddress>): Promise<void> {
    const beside = both((side) => ({ ...addresses[side], beside: addresses[1 - side] }));
    for (const [side, address] of beside.entries()) {
      const uri = uriOf(await this.runs.locate(address));
      const options = { viewColumn: vscode.ViewColumn.Two + side, preview: true, preserveFocus: true };
      showResponse(await vscode.window.showTextDocument(uri, options), (await this.documents.shownAt(uri)).page);
    }
  }

  /** Two places side by side. The second covers the Inspector, since three columns leave no room to read. */
  async openPlaces(run: string, places: readonly { trace: number; place: Place }[]): Promise<void> {
    const columns = [columnBesideInspector(), inspectorColumn() ?? vscode.ViewColumn.Two];
    for (const [side, { trace: index, place }] of places.entries()) {
      const uri = uriOf(await this.runs.locate({ run, trace: index }));
      const editor = await vscode.window.showTextDocument(uri, { viewColumn: columns[side]!, preview: true });
      const { page, trace } = await this.documents.shownAt(uri);
      const span = spanOfPlace(page, trace, place);
      if (span) selectSpan(editor, span);
    }
  }

  /** To the right of the page that it was chosen in. */
  async openBeside(address: TraceAddress, place?: Place): Promise<void> {
    const uri = uriOf(await this.runs.locate(address));
    const editor = await vscode.window.showTextDocument(uri, {
      viewColumn: vscode.ViewColumn.Two,
      preview: true,
      preserveFocus: true,
    });
    const { page, trace } = await this.documents.shownAt(uri);
    const span = place === undefined ? null : spanOfPlace(page, trace, place);
    if (span) selectSpan(editor, span);
    else showResponse(editor, page);
    await this.follow(address);
  }

  /** Focus stays where it is, so that the keyboard can go on through the side bar or the panel. */
  async openTrace(address: TraceAddress, place?: Place): Promise<void> {
    const uri = uriOf(await this.runs.locate(address));
    const wasVisible = vscode.window.visibleTextEditors.find(
      // Where the Inspector is about to be shown, the trace would be covered.
      ({ document, viewColumn }) =>
        document.uri.toString() === uri.toString() &&
        (address.beside || viewColumn !== (inspectorColumn() ?? vscode.ViewColumn.Two)),
    );
    const viewColumn = columnBesideInspector();
    const editor =
      wasVisible ?? (await vscode.window.showTextDocument(uri, { viewColumn, preview: true, preserveFocus: true }));
    const { page, trace } = await this.documents.shownAt(uri);
    const span = place === undefined ? null : spanOfPlace(page, trace, place);
    if (span) selectSpan(editor, span);
    else if (!wasVisible) showResponse(editor, page);
    this.panel.show();
    await this.follow(address);
    if (span) this.panel.moveCursor(address, tokensOf(trace, place!) ?? null);
  }

  /** The trace at `address`, or else the open one, with the part of its response that is selected in the editor. */
  async selected(address?: TraceAddress): Promise<[subject: Subject, span: TextSpan | undefined]> {
    const subject = await (address ? this.runs.locate(address) : this.subject());
    const editor = vscode.window.visibleTextEditors.find(({ document }) =>
      isSameTrace(subject.address, addressOf(document.uri)),
    );
    const shown = editor && (await this.documents.shownIn(editor.document));
    if (shown) return [subject, selectedIn(editor, shown.page)];
    // The Inspector may have come to the front in the trace's place.
    return [subject, isSameTrace(subject.address, this.lastSelected?.address) ? this.lastSelected!.span : undefined];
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
    this.setCurrent(address);
    await delay(COLOURS_FIRST_MS);
    if (!isSameTrace(address, this.current)) return;
    await this.panel.follow(address);
    const subject = await this.runs.locate(address);
    this.followed.fire(subject);
    await this.sidebar.reveal({ kind: "trace", run: address.run, group: subject.group.index, trace: address.trace });
  }

  private setCurrent(address: TraceAddress | undefined): void {
    this.current = address;
    void vscode.commands.executeCommand("setContext", "merciLens.hasTrace", address !== undefined);
  }

  private async followCursor({ document, selection }: vscode.TextEditor): Promise<void> {
    const shown = await this.documents.shownIn(document);
    if (!shown) return;
    this.lastSelected = { address: addressOf(document.uri)!, span: selectedIn({ document, selection }, shown.page) };
    const { tokens } = shown.page;
    const [from, to] = [document.offsetAt(selection.start), document.offsetAt(selection.end)];
    // A token that holds part of a character selects nothing, so the panel has said which one is meant.
    if (from === to && tokens.some(({ start, end }) => start === from && end === from)) return;
    const start = tokensAt(tokens, from).at(-1) ?? tokens.findIndex((token) => from <= token.start && token.start < to);
    const end =
      Math.max(
        start,
        tokens.findLastIndex((token) => token.start < to),
      ) + 1;
    this.panel.moveCursor(addressOf(document.uri)!, start < 0 ? null : { start, end });
  }

  dispose(): void {
    this.owned.dispose();
  }
}

/** An overview, a comparison or an audit is in front, beside the Inspector. */
function isBoardShowing(): boolean {
  return (
    vscode.window.tabGroups.all.filter(({ activeTab }) => activeTab?.input instanceof vscode.TabInputWebview).length > 1
  );
}

function selectedIn(
  { document, selection }: Pick<vscode.TextEditor, "document" | "selection">,
  page: TracePage,
): TextSpan | undefined {
  return charactersUnder(page, { start: document.offsetAt(selection.start), end: document.offsetAt(selection.end) });
}

function showResponse(editor: vscode.TextEditor, { responseStart }: TracePage): void {
  if (responseStart <= FIRST_SCREEN_CHARACTERS) return;
  const start = editor.document.positionAt(responseStart);
  editor.revealRange(new vscode.Range(start, start), vscode.TextEditorRevealType.AtTop);
}

function select(editor: vscode.TextEditor, { tokens }: TracePage, { start, end }: TokenRange): void {
  selectSpan(editor, { start: tokens[start]!.start, end: tokens[end - 1]!.end });
}

function selectSpan(editor: vscode.TextEditor, span: TextSpan): void {
  const range = rangeOf(editor.document, span);
  editor.selection = new vscode.Selection(range.end, range.start);
  editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
