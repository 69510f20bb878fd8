import * as vscode from "vscode";
import type { Instruments, Jobs } from "../../jobs/protocol";
import { isScored } from "../../runs/analysis";
import { analyseDraft, draftOf, type AnalysedDraft } from "../../views/draft";
import { asLabelText } from "../../views/escape";
import type { TraceAddress } from "../../views/panel/protocol";
import { tokenStyles } from "../../views/token-styles";
import { layOutDraft } from "../../views/trace-page";
import type { Messages } from "../messages";
import type { OpenRuns } from "../open-runs";
import { ResidentEngine } from "../resident-engine";
import type { Viewpoint } from "../viewpoint";
import { TRACE_LANGUAGE, type PageSource, type Shown } from "./page-source";

const TYPING_PAUSE_MS = 500;

interface Draft {
  instruments: Instruments;
  origin: TraceAddress | undefined;
  /** Of the text as it was last scored. */
  result: Jobs["rescore"]["result"];
  pause?: NodeJS.Timeout;
}

/** Editable copies that are rescored as they change. Their model stays loaded until the last one is closed. */
export class Drafts implements PageSource, vscode.CodeLensProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  readonly onDidChangeCodeLenses: vscode.Event<void> = (listener) => this.onDidChange(() => void listener());

  private readonly drafts = new Map<vscode.TextDocument, Draft>();
  private readonly engine: ResidentEngine;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly runs: OpenRuns,
    private readonly viewpoint: Viewpoint,
    private readonly messages: Messages,
  ) {
    this.engine = new ResidentEngine(messages);
    this.owned = vscode.Disposable.from(
      this.changed,
      vscode.languages.registerCodeLensProvider(TRACE_LANGUAGE, this),
      runs.onDidChange(() => this.drafts.forEach((_, { uri }) => this.changed.fire(uri))),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.rescoreAfterPause(document)),
      vscode.workspace.onDidCloseTextDocument((document) => this.drafts.delete(document) && this.stopIfIdle()),
    );
  }

  /** Scores first, so that a model or head that will not load leaves no copy behind. */
  async open(text: string, instruments: Instruments, origin?: TraceAddress): Promise<void> {
    try {
      const result = await this.score(text, instruments, origin, vscode.ProgressLocation.Notification);
      const document = await vscode.workspace.openTextDocument({ content: text, language: TRACE_LANGUAGE });
      this.drafts.set(document, { instruments, origin, result });
      await vscode.window.showTextDocument(document, { viewColumn: vscode.ViewColumn.One });
      // The editor may have evened out the line endings.
      this.rescoreAfterPause(document);
    } finally {
      this.stopIfIdle();
    }
  }

  private rescoreAfterPause(document: vscode.TextDocument): void {
    const draft = this.drafts.get(document);
    if (!draft) return;
    clearTimeout(draft.pause);
    this.changed.fire(document.uri);
    const rescore = async (): Promise<void> => {
      // An earlier job may take a while, and only the newest text is worth scoring after it.
      await this.engine.idle;
      if (!this.drafts.has(document) || document.getText() === draft.result.line.response) return;
      draft.result = await this.score(
        document.getText(),
        draft.instruments,
        draft.origin,
        vscode.ProgressLocation.Window,
      );
      this.changed.fire(document.uri);
    };
    draft.pause = setTimeout(() => this.messages.attempt(rescore()), TYPING_PAUSE_MS);
  }

  private async score(
    text: string,
    instruments: Instruments,
    origin: TraceAddress | undefined,
    location: vscode.ProgressLocation,
  ): Promise<Draft["result"]> {
    const editOf = origin && (await this.runs.locate(origin)).trace.trace;
    return this.engine.ask("rescore", { ...instruments, trace: draftOf(text, editOf), editOf }, location);
  }

  private stopIfIdle(): void {
    if (this.drafts.size === 0) this.engine.stop();
  }

  private async analyse({ result, origin }: Draft): Promise<AnalysedDraft> {
    return analyseDraft(result.line, origin && (await this.runs.locate(origin)), this.viewpoint.lens.settings);
  }

  async shownIn(document: vscode.TextDocument): Promise<Shown | null> {
    const draft = this.drafts.get(document);
    if (!draft || draft.result.line.response !== document.getText()) return null;
    const { trace, group, scaleGroup } = await this.analyse(draft);
    return isScored(trace)
      ? { trace, group, page: layOutDraft(trace, tokenStyles(trace, scaleGroup, this.viewpoint.display)) }
      : null;
  }

  async provideCodeLenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const draft = this.drafts.get(document);
    if (!draft) return [];
    const { line, computed } = draft.result;
    const isCurrent = line.response === document.getText();
    const [figures, ...notes] = isCurrent ? (await this.analyse(draft)).lines : ["Rescoring…"];
    const titles = [
      figures!,
      ...(isCurrent && line.tokens ? [`read ${computed} of ${line.tokens.length} tokens`] : []),
    ];
    // Lenses do not wrap, so the notes go on the last line.
    const lensAt = (lineNumber: number) => (title: string) =>
      new vscode.CodeLens(new vscode.Range(lineNumber, 0, lineNumber, 0), {
        title: asLabelText(title),
        tooltip: title,
        command: "",
      });
    return [...titles.map(lensAt(0)), ...notes.map(lensAt(document.lineCount - 1))];
  }

  dispose(): void {
    this.drafts.clear();
    this.stopIfIdle();
    this.owned.dispose();
  }
}
