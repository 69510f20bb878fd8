import * as vscode from "vscode";
import { asLabelText } from "../../common/escape";
import { traceOutline } from "../../features/outline/outline";
import { describeBonusShare, nameChange, nameFirstAnswer } from "../../features/outline/wording";
import { spanOfPlace } from "../../features/trace/trace-page";
import type { TextSpan } from "../../method/noise/tags";
import type { SectionKind } from "../../runs/outline/kinds";
import { TRACE_SCHEME } from "./documents";
import { rangeOf, type PageSource, type Shown } from "./page-source";

/** Chosen for their icons. */
const SYMBOL_KINDS: Record<SectionKind, vscode.SymbolKind> = {
  solve: vscode.SymbolKind.Operator,
  check: vscode.SymbolKind.Field,
  "other-way": vscode.SymbolKind.Class,
  answer: vscode.SymbolKind.Constant,
};

function symbolsOf(document: vscode.TextDocument, { trace, group, page }: Shown): vscode.DocumentSymbol[] {
  const { sections, firstAnswer, changes } = traceOutline(trace, group.settings);
  const symbol = (
    characters: TextSpan,
    name: string,
    detail: string,
    kind: vscode.SymbolKind,
  ): vscode.DocumentSymbol => {
    const range = rangeOf(document, spanOfPlace(page, trace, { characters })!);
    const start = new vscode.Range(range.start, range.start);
    return new vscode.DocumentSymbol(asLabelText(name), asLabelText(detail), kind, range, start);
  };
  // Marks stand beside the sections, so that the Outline view shows them without unfolding anything.
  return [
    ...sections.map((section) => {
      const detail = [describeBonusShare(section), section.opening].filter(Boolean).join(" · ");
      const text = trace.trace.response.slice(section.start, section.end);
      const end = section.start + Math.max(1, text.trimEnd().length);
      return symbol({ start: section.start, end }, section.name, detail, SYMBOL_KINDS[section.kind]);
    }),
    ...(firstAnswer ? [symbol(firstAnswer, nameFirstAnswer(firstAnswer), "estimated", vscode.SymbolKind.Event)] : []),
    ...changes.map((change) => symbol(change, nameChange(change), "estimated", vscode.SymbolKind.Event)),
  ];
}

/** A trace's outline, for the Outline view, the breadcrumbs, Go to Symbol and sticky scroll. */
export function registerSymbols(source: PageSource): vscode.Disposable {
  return vscode.languages.registerDocumentSymbolProvider(
    { scheme: TRACE_SCHEME },
    {
      async provideDocumentSymbols(document) {
        const shown = await source.shownIn(document);
        return shown ? symbolsOf(document, shown) : [];
      },
    },
    { label: "Estimated outline" },
  );
}
