import * as vscode from "vscode";
import { describeFailure, messageOf } from "../../common/errors";
import { groupLabel } from "../../runs/labels";
import type { TraceAddress } from "../../features/trace/address";
import type { Subject } from "../../features/trace/subject";
import { layOutTrace, sectionFolds } from "../../features/trace/trace-page";
import type { OpenRuns } from "../open-runs";
import type { ViewSettings } from "../view-settings";
import type { PageSource, Shown } from "./page-source";

export const TRACE_SCHEME = "merci-trace";

/** The manifest knows the language by " · trace " in the name. */
export function uriOf({ address, run, group, trace, beside }: Subject): vscode.Uri {
  const name = groupLabel(group, 24).replace(/[/\\]/g, " ");
  const step = group.step === null ? "" : `step ${group.step} · `;
  const path = `/${beside ? `${run.name.replace(/\.merci\.jsonl$/, "")} · ` : ""}${step}${name} · trace ${trace.number}`;
  return vscode.Uri.from({ scheme: TRACE_SCHEME, path, query: JSON.stringify(address) });
}

export function addressOf(uri: vscode.Uri): TraceAddress | undefined {
  return uri.scheme === TRACE_SCHEME ? (JSON.parse(uri.query) as TraceAddress) : undefined;
}

/** The traces of runs, as read-only documents. */
export class TraceDocuments implements PageSource, vscode.TextDocumentContentProvider, vscode.FoldingRangeProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly pages = new Map<string, Promise<Shown>>();
  /** The documents whose text was made under the present settings. */
  private readonly fresh = new Set<string>();
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
  ) {
    this.owned = vscode.Disposable.from(
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(TRACE_SCHEME, this),
      vscode.languages.registerFoldingRangeProvider({ scheme: TRACE_SCHEME }, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.pages.delete(uri.toString())),
      runs.onDidChange(() => {
        this.pages.clear();
        this.fresh.clear();
        this.refreshVisible();
      }),
      // The editor holds on to documents that were closed long ago. They are laid out again only if they come back.
      vscode.window.onDidChangeVisibleTextEditors(() => this.refreshVisible()),
    );
  }

  private refreshVisible(): void {
    for (const { uri } of vscode.window.visibleTextEditors.map(({ document }) => document)) {
      if (addressOf(uri) && !this.fresh.has(uri.toString())) this.changed.fire(uri);
    }
  }

  shownAt(uri: vscode.Uri): Promise<Shown> {
    const key = uri.toString();
    if (!this.pages.has(key)) {
      const located = this.runs.locate(addressOf(uri)!);
      this.pages.set(
        key,
        located.then((subject) => ({ ...subject, page: layOutTrace(subject, this.viewSettings.display) })),
      );
    }
    return this.pages.get(key)!;
  }

  async shownIn(document: vscode.TextDocument): Promise<Shown | null> {
    const shown = addressOf(document.uri) && (await this.shownAt(document.uri).catch(() => null));
    return shown?.page.text === document.getText() ? shown : null;
  }

  /** A failure becomes the text, or the editor would go on showing the old numbers. */
  provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    this.fresh.add(uri.toString());
    return this.shownAt(uri).then(
      ({ page }) => page.text,
      (error: unknown) => `This trace cannot be shown. ${describeFailure(error) ?? messageOf(error)}`,
    );
  }

  async provideFoldingRanges(document: vscode.TextDocument): Promise<vscode.FoldingRange[]> {
    const shown = await this.shownIn(document);
    if (!shown) return [];
    const { prompt, turns = [], folds = [] } = shown.page;
    const lineOf = (offset: number): number => document.positionAt(offset).line;
    // The manifest has the editor fold ranges of this kind when a trace is opened.
    const { Imports: folded } = vscode.FoldingRangeKind;
    return [
      ...(prompt ? [new vscode.FoldingRange(lineOf(prompt.start) - 1, lineOf(prompt.end))] : []),
      ...[...turns, ...folds].map(
        ({ heading, body, isFolded }) =>
          new vscode.FoldingRange(lineOf(heading.start), lineOf(body.end - 1), isFolded ? folded : undefined),
      ),
      // A section may start in the middle of a line, which then belongs to it alone.
      ...sectionFolds(shown.page, shown.trace)
        .map(
          ({ start, end }, at, all) =>
            new vscode.FoldingRange(lineOf(start), at < all.length - 1 ? lineOf(end) - 1 : lineOf(end)),
        )
        .filter(({ start, end }) => start < end),
    ];
  }

  dispose(): void {
    this.owned.dispose();
  }
}
