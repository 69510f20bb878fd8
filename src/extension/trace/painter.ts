import * as vscode from "vscode";
import { isKeptMark } from "../../features/trace/token-styles";
import type { TextSpan } from "../../method/noise/tags";
import type { TracePage } from "../../features/trace/trace-page";
import type { Messages } from "../messages";
import { rangeOf, TRACE_LANGUAGE, type PageSource } from "./page-source";
import { createStyles, type StyleName } from "./styles";

/** Tens of thousands of ranges take a second to draw, so only this many characters around the view get theirs. */
const MARGIN = 6000;
/** The overview ruler has about this many pixels, so marks that are closer than one of them are merged. */
const RULER_PIXELS = 800;
/** While a slider moves, the text trails the numbers for a moment. Marks are cleared only if it stays that way. */
const STALE_AFTER_MS = 250;

function spansByStyle(page: TracePage, window: TextSpan): Map<StyleName, TextSpan[]> {
  const { turns = [], folds = [], notes = [], noted = [] } = page;
  const spans = new Map<StyleName, TextSpan[]>([
    ["heading", [...page.headings, ...[...turns, ...folds].map(({ heading }) => heading)]],
    ["note", notes],
    ["noted", noted],
    ["aside", [...page.asides, ...folds.map(({ body }) => body)]],
    ["outside", turns.filter(({ isOutside }) => isOutside).map(({ body }) => body)],
    ["prompt", page.prompt ? [page.prompt] : []],
  ]);
  const add = (name: StyleName, { start, end }: TextSpan, gap = 0): void => {
    if (!spans.has(name)) spans.set(name, []);
    const previous = spans.get(name)!.at(-1);
    if (previous && start - previous.end <= gap) previous.end = end;
    else spans.get(name)!.push({ start, end });
  };
  const near = page.tokens.filter(({ start, end }) => end > start && end >= window.start && start <= window.end);
  for (const span of [...page.legend, ...near]) {
    if (span.fill !== null) add(span.fill, span);
    if (span.mark !== null) add(span.mark, span);
  }
  for (const span of page.tokens) if (isKeptMark(span.mark)) add("ruler", span, page.text.length / RULER_PIXELS);
  return spans;
}

function visibleSpan({ document, visibleRanges }: vscode.TextEditor, margin: number): TextSpan {
  const [first, last] = [visibleRanges[0], visibleRanges.at(-1)];
  return {
    start: Math.max(0, (first ? document.offsetAt(first.start) : 0) - margin),
    end: (last ? document.offsetAt(last.end) : 0) + margin,
  };
}

/** Draws tints and filter marks on every visible trace. */
export class TracePainter implements vscode.Disposable {
  private readonly styles = createStyles();
  private readonly painted = new WeakMap<vscode.TextEditor, { page: TracePage; version: number; window: TextSpan }>();
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly source: PageSource<{ page: TracePage }>,
    private readonly messages: Messages,
  ) {
    this.owned = vscode.Disposable.from(
      ...this.styles.values(),
      vscode.window.onDidChangeVisibleTextEditors(() => this.paintVisible()),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.paintVisible()),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.outlineSelection(textEditor)),
      // A setting can move the marks and leave the text as it was, or the other way round.
      source.onDidChange(() => this.paintVisible()),
      vscode.workspace.onDidChangeTextDocument(
        ({ document }) => document.languageId === TRACE_LANGUAGE && this.paintVisible(),
      ),
    );
  }

  private paintVisible(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      if (editor.document.languageId === TRACE_LANGUAGE) this.messages.attempt(this.paint(editor));
    }
  }

  private async paint(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const page = (await this.source.shownIn(document))?.page;
    const before = this.painted.get(editor);
    if (!page)
      return void (
        before && setTimeout(() => this.painted.get(editor) === before && this.clear(editor), STALE_AFTER_MS)
      );
    const needed = visibleSpan(editor, MARGIN / 2);
    const isFresh = before?.page === page && before.version === document.version;
    if (isFresh && needed.start >= before.window.start && needed.end <= before.window.end) return;
    const window = visibleSpan(editor, MARGIN);
    const spans = spansByStyle(page, window);
    for (const [name, style] of this.styles) {
      editor.setDecorations(
        style,
        (spans.get(name) ?? []).map((span) => rangeOf(document, span)),
      );
    }
    this.outlineSelection(editor);
    this.painted.set(editor, { page, version: document.version, window });
  }

  private outlineSelection(editor: vscode.TextEditor): void {
    if (editor.document.languageId !== TRACE_LANGUAGE) return;
    editor.setDecorations(
      this.styles.get("selection")!,
      editor.selections.filter(({ isEmpty }) => !isEmpty),
    );
  }

  private clear(editor: vscode.TextEditor): void {
    for (const style of this.styles.values()) editor.setDecorations(style, []);
    this.painted.delete(editor);
  }

  dispose(): void {
    this.owned.dispose();
  }
}
