import * as vscode from "vscode";
import { asMarkdownText } from "../../views/escape";
import { tokenFacts, type TokenFacts } from "../../views/token-facts";
import { tokensAt } from "../../views/trace-page";
import { TRACE_SCHEME, type TraceDocuments } from "./documents";
import { rangeOf } from "./painter";

/** Untrusted and without HTML, as a MarkdownString is by default, and with every piece of text escaped besides. */
function toMarkdown({ text, position, figures, verdict, reason, alsoMarked }: TokenFacts): vscode.MarkdownString {
  const shown = text === "" ? "part of the next token's character" : JSON.stringify(text);
  const paragraphs = [
    `${position}: **${asMarkdownText(shown)}**`,
    figures.map(([name, value]) => `${name}: **${asMarkdownText(value)}**`).join("  \n"),
    `**${verdict}**: ${asMarkdownText(reason)}.`,
    ...alsoMarked.map((mark) => `${asMarkdownText(mark)}.`),
  ];
  return new vscode.MarkdownString(paragraphs.join("\n\n"));
}

export function registerTokenHover(documents: TraceDocuments): vscode.Disposable {
  return vscode.languages.registerHoverProvider(
    { scheme: TRACE_SCHEME },
    {
      async provideHover(document, position) {
        const shown = await documents.traceIn(document);
        const scored = shown?.trace.scored;
        if (!shown || !scored) return undefined;
        const tokens = tokensAt(shown.page, document.offsetAt(position));
        if (tokens.length === 0) return undefined;
        return new vscode.Hover(
          tokens.map((token) => toMarkdown(tokenFacts(shown.trace, scored, token, shown.group.settings))),
          rangeOf(document, shown.page.tokens[tokens.at(-1)!]!),
        );
      },
    },
  );
}
