import * as vscode from "vscode";
import { asMarkdownText } from "../../common/escape";
import { tokensAt } from "../../features/trace/token-styles";
import type { Sheet } from "../../features/trace/trace-page";
import { columnBesideInspector } from "../tabs";
import { rangeOf, TRACE_LANGUAGE, type PageSource } from "./page-source";

const SCHEME = "merci-sheet";

/** Read-only documents that belong to no run. There is one for each title. */
export class Sheets implements PageSource<Sheet>, vscode.TextDocumentContentProvider, vscode.HoverProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly sheets = new Map<string, Sheet>();
  private readonly owned = vscode.Disposable.from(
    this.changed,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
    vscode.languages.registerHoverProvider({ scheme: SCHEME }, this),
  );

  /** Changes a sheet without bringing it forward. */
  update(title: string, sheet: Sheet): vscode.Uri {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${title}` });
    this.sheets.set(uri.path, sheet);
    this.changed.fire(uri);
    return uri;
  }

  async show(title: string, sheet: Sheet, token?: number): Promise<void> {
    const opened = await vscode.workspace.openTextDocument(this.update(title, sheet));
    const document = await vscode.languages.setTextDocumentLanguage(opened, TRACE_LANGUAGE);
    const options = { viewColumn: columnBesideInspector(), preview: false, preserveFocus: true };
    const editor = await vscode.window.showTextDocument(document, options);
    const span = sheet.page.tokens[token ?? -1];
    if (span) editor.revealRange(rangeOf(document, span), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  provideTextDocumentContent({ path }: vscode.Uri): string {
    return this.sheets.get(path)?.page.text ?? "This page was not kept when the window closed.";
  }

  shownIn(document: vscode.TextDocument): Promise<Sheet | null> {
    const sheet = document.uri.scheme === SCHEME ? this.sheets.get(document.uri.path) : undefined;
    return Promise.resolve(sheet && sheet.page.text === document.getText() ? sheet : null);
  }

  async provideHover(document: vscode.TextDocument, position: vscode.Position): Promise<vscode.Hover | undefined> {
    const sheet = await this.shownIn(document);
    if (!sheet?.describe) return undefined;
    const texts = tokensAt(sheet.page.tokens, document.offsetAt(position)).map(sheet.describe);
    return new vscode.Hover(texts.map((text) => new vscode.MarkdownString(asMarkdownText(text))));
  }

  dispose(): void {
    this.owned.dispose();
  }
}
