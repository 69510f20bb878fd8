import * as vscode from "vscode";
import { expectedFailure, messageOf } from "../../common/errors";
import { excerpt } from "../../common/text";
import type { TraceAnalysis } from "../../runs/analysis";
import type { TraceAddress } from "../../views/panel-protocol";
import { layOutTrace, type TracePage } from "../../views/trace-page";
import type { Located, OpenRuns } from "../open-runs";

export const TRACE_SCHEME = "merci-trace";

export interface ShownTrace extends Located {
  page: TracePage;
}

/** The manifest knows the language by " · trace " in the name. */
export function uriOf({ run, group, trace }: Located): vscode.Uri {
  const name = excerpt(group.name, 24).replace(/[/\\]/g, " ");
  const step = group.step === null ? "" : `step ${group.step} · `;
  const address: TraceAddress = { run: run.path, trace: trace.index };
  const path = `/${step}${name} · trace ${trace.number}`;
  return vscode.Uri.from({ scheme: TRACE_SCHEME, path, query: JSON.stringify(address) });
}

export function addressOf(uri: vscode.Uri): TraceAddress | undefined {
  return uri.scheme === TRACE_SCHEME ? (JSON.parse(uri.query) as TraceAddress) : undefined;
}

/** Traces as read-only documents. */
export class TraceDocuments
  implements vscode.TextDocumentContentProvider, vscode.FoldingRangeProvider, vscode.Disposable
{
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly pages = new WeakMap<TraceAnalysis, TracePage>();
  private readonly owned: vscode.Disposable;

  constructor(private readonly runs: OpenRuns) {
    this.owned = vscode.Disposable.from(
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(TRACE_SCHEME, this),
      vscode.languages.registerFoldingRangeProvider({ scheme: TRACE_SCHEME }, this),
      runs.onDidChange(() => {
        for (const { uri } of vscode.workspace.textDocuments) if (addressOf(uri)) this.changed.fire(uri);
      }),
    );
  }

  async traceAt(uri: vscode.Uri): Promise<ShownTrace> {
    const located = await this.runs.locate(addressOf(uri)!);
    const { trace, group, run } = located;
    if (!this.pages.has(trace)) this.pages.set(trace, layOutTrace(trace, group, run.usualGroupSize));
    return { ...located, page: this.pages.get(trace)! };
  }

  /** Null while the document still holds an older text, whose offsets would point at the wrong tokens. */
  async traceIn(document: vscode.TextDocument): Promise<ShownTrace | null> {
    const shown = await this.traceAt(document.uri).catch(() => null);
    return shown?.page.text === document.getText() ? shown : null;
  }

  /** A failure becomes the text, or the editor would go on showing the old numbers. */
  provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    return this.traceAt(uri).then(
      ({ page }) => page.text,
      (error: unknown) => `This trace cannot be shown. ${expectedFailure(error) ?? messageOf(error)}`,
    );
  }

  async provideFoldingRanges(document: vscode.TextDocument): Promise<vscode.FoldingRange[]> {
    const prompt = (await this.traceIn(document))?.page.prompt;
    if (!prompt) return [];
    return [new vscode.FoldingRange(document.positionAt(prompt.start).line - 1, document.positionAt(prompt.end).line)];
  }

  dispose(): void {
    this.owned.dispose();
  }
}
