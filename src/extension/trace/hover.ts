import * as vscode from "vscode";
import { isIn } from "../../features/trace/spans";
import { isScored } from "../../runs/analysis";
import { asMarkdownText } from "../../common/escape";
import { tokenFacts, type TokenFacts } from "../../features/trace/token-facts";
import { tokensAt } from "../../features/trace/token-styles";
import type { TracePage } from "../../features/trace/trace-page";
import { termsIn } from "../../common/terms";
import { rangeOf, TRACE_LANGUAGE, type PageSource } from "./page-source";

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

function termHover({ text, explained = [] }: TracePage, offset: number): vscode.Hover | undefined {
  const words = explained.find((span) => isIn(span, offset));
  const found = words && termsIn(text.slice(words.start, words.end)).find((span) => isIn(span, offset - words.start));
  return found && new vscode.Hover(new vscode.MarkdownString(`**${found.term}**: ${asMarkdownText(found.meaning)}`));
}

export function registerTokenHover(source: PageSource): vscode.Disposable {
  return vscode.languages.registerHoverProvider(TRACE_LANGUAGE, {
    async provideHover(document, position) {
      const shown = await source.shownIn(document);
      if (!shown) return undefined;
      const { trace, group, page } = shown;
      const offset = document.offsetAt(position);
      const tokens = tokensAt(page.tokens, offset);
      if (tokens.length === 0 || !isScored(trace)) return termHover(page, offset);
      return new vscode.Hover(
        tokens.map((token) => toMarkdown(tokenFacts(trace, group, token))),
        rangeOf(document, page.tokens[tokens.at(-1)!]!),
      );
    },
  });
}
