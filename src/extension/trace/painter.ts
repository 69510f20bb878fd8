import * as vscode from "vscode";
import type { Span, StyledSpan, TracePage } from "../../views/trace-page";
import type { Messages } from "../messages";
import { addressOf, type TraceDocuments } from "./documents";
import { createStyles, type StyleName } from "./styles";

/** Tens of thousands of ranges take a second to draw, so only this many characters around the view get theirs. */
const MARGIN = 12_000;

function spansByStyle(page: TracePage, window: Span): Map<StyleName, Span[]> {
  const spans = new Map<StyleName, Span[]>([
    ["heading", page.headings],
    ["aside", page.asides],
    ["prompt", [page.prompt]],
  ]);
  const add = (name: StyleName, { start, end }: StyledSpan): void => {
    if (!spans.has(name)) spans.set(name, []);
    const previous = spans.get(name)!.at(-1);
    if (previous?.end === start) previous.end = end;
    else spans.get(name)!.push({ start, end });
  };
  const near = page.tokens.filter(({ start, end }) => end > start && end >= window.start && start <= window.end);
  for (const span of [...page.legend, ...near]) {
    if (span.tint !== null) add(`tint${span.tint}`, span);
    if (span.mark !== null) add(span.mark, span);
  }
  return spans;
}

function visibleSpan({ document, visibleRanges }: vscode.TextEditor, margin: number): Span {
  const [first, last] = [visibleRanges[0], visibleRanges.at(-1)];
  return {
    start: Math.max(0, (first ? document.offsetAt(first.start) : 0) - margin),
    end: (last ? document.offsetAt(last.end) : 0) + margin,
  };
}

/** Draws tints and filter marks on every visible trace. */
export class TracePainter implements vscode.Disposable {
  private readonly styles = createStyles();
  private readonly painted = new WeakMap<vscode.TextEditor, Span>();
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly documents: TraceDocuments,
    private readonly messages: Messages,
  ) {
    this.owned = vscode.Disposable.from(
      ...this.styles.values(),
      vscode.window.onDidChangeVisibleTextEditors(() => this.paintVisible()),
      // A setting can move the marks and leave the text as it was, or the other way round.
      documents.onDidChange((uri) => this.paintVisible(uri)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.paintVisible(document.uri)),
      vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => this.followScroll(textEditor)),
    );
    this.paintVisible();
  }

  private paintVisible(only?: vscode.Uri): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { uri } = editor.document;
      if (addressOf(uri) && (!only || only.toString() === uri.toString())) this.messages.attempt(this.paint(editor));
    }
  }

  private followScroll(editor: vscode.TextEditor): void {
    const painted = this.painted.get(editor);
    if (!painted) return;
    const needed = visibleSpan(editor, MARGIN / 2);
    if (needed.start < painted.start || needed.end > painted.end) this.messages.attempt(this.paint(editor));
  }

  private async paint(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const shown = await this.documents.traceIn(document);
    const window = visibleSpan(editor, MARGIN);
    const spans = shown ? spansByStyle(shown.page, window) : new Map<StyleName, Span[]>();
    for (const [name, style] of this.styles) {
      editor.setDecorations(
        style,
        (spans.get(name) ?? []).map((span) => rangeOf(document, span)),
      );
    }
    this.painted.set(editor, window);
  }

  dispose(): void {
    this.owned.dispose();
  }
}

export function rangeOf(document: vscode.TextDocument, { start, end }: Span): vscode.Range {
  return new vscode.Range(document.positionAt(start), document.positionAt(end));
}
