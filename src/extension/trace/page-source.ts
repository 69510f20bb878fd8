import * as vscode from "vscode";
import type { GroupAnalysis, TraceAnalysis } from "../../runs/analysis";
import type { TextSpan } from "../../method/noise/tags";
import type { TracePage } from "../../features/trace/trace-page";

export const TRACE_LANGUAGE = "merci-trace";

export interface Shown {
  trace: TraceAnalysis;
  group: GroupAnalysis;
  page: TracePage;
}

/** Documents whose text is a trace: those of runs, and drafts. Colours, hovers and lenses serve both. */
export interface PageSource<Content = Shown> {
  onDidChange: vscode.Event<vscode.Uri>;
  /** Null for another's document, and while the text is not the one that the numbers belong to. */
  shownIn(document: vscode.TextDocument): Promise<Content | null>;
}

export function combine<Content>(...sources: PageSource<Content>[]): PageSource<Content> {
  return {
    onDidChange: (listener) => vscode.Disposable.from(...sources.map((source) => source.onDidChange(listener))),
    shownIn: async (document) =>
      (await Promise.all(sources.map((source) => source.shownIn(document)))).find(Boolean) ?? null,
  };
}

export function rangeOf(document: vscode.TextDocument, { start, end }: TextSpan): vscode.Range {
  return new vscode.Range(document.positionAt(start), document.positionAt(end));
}
