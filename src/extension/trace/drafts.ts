import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { fingerprint } from "../../common/digest";
import { Cancelled, describeFailure, UserError } from "../../common/errors";
import { counted } from "../../common/text";
import type { EnginePool } from "../../jobs/process/pool";
import type { ScorerChoice, Jobs } from "../../jobs/protocol";
import { isScored } from "../../runs/analysis";
import { analyseDraft, draftOf, type AnalysedDraft } from "../../features/trace/draft";
import { asLabelText } from "../../common/escape";
import type { TraceAddress } from "../../features/trace/address";
import type { Subject } from "../../features/trace/subject";
import { tokenStyles } from "../../features/trace/token-styles";
import { layOutDraft } from "../../features/trace/trace-page";
import type { Messages } from "../messages";
import type { OpenRuns } from "../open-runs";
import { ResidentEngine } from "../resident-engine";
import type { ViewSettings } from "../view-settings";
import { addressOf } from "./documents";
import { TRACE_LANGUAGE, type PageSource, type Shown } from "./page-source";

const TYPING_PAUSE_MS = 500;
const STATE_KEY = "drafts";
/** The manifest knows the language by this too. */
const ENDING = ".merci-draft";

/** What is kept of a draft over a reload, besides its text. */
interface Setup {
  scorerChoice: ScorerChoice;
  origin: TraceAddress | undefined;
  /** The fingerprint of the text that it began as. */
  began?: string | undefined;
}

export interface SavedDraft extends Pick<Setup, "origin"> {
  uri: vscode.Uri;
  text: string;
  saved: Date;
}

interface Draft extends Setup {
  /** Of the text as it was last scored. */
  result?: Jobs["rescore"]["result"];
  failure?: string | undefined;
  pause?: NodeJS.Timeout;
}

export function isDraftShowing(): boolean {
  return vscode.window.tabGroups.all.some(
    ({ activeTab }) => activeTab?.input instanceof vscode.TabInputText && activeTab.input.uri.path.endsWith(ENDING),
  );
}

/** The first that would not hide a panel, since the Inspector is where an edit's result shows. */
function columnForText(): vscode.ViewColumn {
  const free = vscode.window.tabGroups.all.find(
    ({ activeTab }) => !(activeTab?.input instanceof vscode.TabInputWebview),
  );
  return free?.viewColumn ?? vscode.ViewColumn.Beside;
}

const isOpen = ({ uri }: vscode.TextDocument): boolean =>
  vscode.window.tabGroups.all.some(({ tabs }) =>
    tabs.some(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString()),
  );

/**
 * Editable copies that are rescored as they change. Each is a file, so that a save or a reload leaves it as it was.
 * Their model stays loaded until the last one is closed.
 */
export class Drafts implements PageSource, vscode.CodeLensProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  readonly onDidChangeCodeLenses: vscode.Event<void> = (listener) => this.onDidChange(() => void listener());

  private readonly scored = new vscode.EventEmitter<void>();
  /** A draft has a new result, or was closed. */
  readonly onDidScore = this.scored.event;

  private readonly turnedTo = new vscode.EventEmitter<TraceAddress>();
  /** The user went to a draft of this trace. */
  readonly onDidTurnTo = this.turnedTo.event;

  /** The one that was scored or turned to last comes last. */
  private readonly drafts = new Map<vscode.TextDocument, Draft>();
  private lastClosed: Draft | undefined;
  private readonly engine: ResidentEngine;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly folder: string,
    private readonly state: vscode.Memento,
    private readonly runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
    engines: EnginePool,
    private readonly messages: Messages,
  ) {
    this.engine = new ResidentEngine(engines, messages);
    this.owned = vscode.Disposable.from(
      this.changed,
      this.scored,
      this.turnedTo,
      vscode.languages.registerCodeLensProvider(TRACE_LANGUAGE, this),
      runs.onDidChange(() => this.drafts.forEach((_, { uri }) => this.changed.fire(uri))),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.rescoreAfterPause(document)),
      vscode.workspace.onDidSaveTextDocument((document) => this.adoptCopy(document)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.resumeVisible()),
      vscode.window.onDidChangeActiveTextEditor((editor) => editor && this.turnTo(editor.document)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => kind && this.turnTo(textEditor.document)),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.length > 0 && this.dropClosed()),
    );
    this.resumeVisible();
  }

  private get setups(): Record<string, Setup> {
    return this.state.get(STATE_KEY, {});
  }

  private track(document: vscode.TextDocument, draft: Draft): void {
    const { scorerChoice, origin, began } = draft;
    this.drafts.set(document, draft);
    void this.state.update(STATE_KEY, { ...this.setups, [document.uri.toString()]: { scorerChoice, origin, began } });
    this.rescoreAfterPause(document);
  }

  private turnTo(document: vscode.TextDocument): void {
    this.resumeVisible();
    const draft = this.drafts.get(document);
    if (draft?.origin) this.turnedTo.fire(draft.origin);
    if (!draft || [...this.drafts.keys()].at(-1) === document) return;
    this.drafts.delete(document);
    this.drafts.set(document, draft);
    this.scored.fire();
  }

  /** The drafts that were changed and saved, the latest first: all of them, or those of one trace. */
  saved(of?: TraceAddress): SavedDraft[] {
    return Object.entries(this.setups)
      .filter(([, { origin }]) => !of || (origin?.run === of.run && origin.trace === of.trace))
      .flatMap(([key, { origin, began }]) => {
        const uri = vscode.Uri.parse(key);
        if (!existsSync(uri.fsPath)) return [];
        const text = readFileSync(uri.fsPath, "utf8");
        return fingerprint(text) === began ? [] : [{ uri, origin, text, saved: statSync(uri.fsPath).mtime }];
      })
      .sort((a, b) => b.saved.getTime() - a.saved.getTime());
  }

  private resumeVisible(): void {
    for (const { document } of vscode.window.visibleTextEditors) {
      const setup = this.setups[document.uri.toString()];
      if (setup && !this.drafts.has(document)) this.track(document, { ...setup });
    }
  }

  /** Save As makes another document, which is known by its text. */
  private adoptCopy(document: vscode.TextDocument): void {
    if (this.drafts.has(document)) return;
    const text = document.getText();
    const original = [...this.drafts].find(([other]) => other.getText() === text)?.[1];
    const draft = original ?? (this.lastClosed?.result?.line.response === text ? this.lastClosed : undefined);
    if (!draft) return;
    if (document.languageId === TRACE_LANGUAGE) this.track(document, { ...draft });
    else
      this.messages.inform(
        `The saved copy is not rescored as you type. For that, save it with a name that ends in ${ENDING}.`,
      );
  }

  private dropClosed(): void {
    for (const [document, draft] of [...this.drafts].filter(([one]) => !isOpen(one))) {
      this.drafts.delete(document);
      this.lastClosed = draft;
      this.changed.fire(document.uri);
      this.scored.fire();
    }
    this.stopIfIdle();
  }

  /** Scores first, so that a model or head that will not load leaves no copy behind. */
  async open(text: string, scorerChoice: ScorerChoice, origin?: Subject): Promise<void> {
    try {
      const address = origin && { run: origin.address.run, trace: origin.address.trace };
      const setup = { scorerChoice, origin: address, began: fingerprint(text) };
      const result = await this.score(text, setup, vscode.ProgressLocation.Notification);
      const folder = join(this.folder, randomUUID());
      const path = join(folder, (origin ? `edit of trace ${origin.trace.number}` : "text") + ENDING);
      mkdirSync(folder, { recursive: true });
      writeFileSync(path, text);
      const document = await vscode.workspace.openTextDocument(path);
      await vscode.window.showTextDocument(document, { viewColumn: columnForText(), preview: false });
      this.track(document, { ...setup, result });
      this.turnTo(document);
      this.scored.fire();
    } finally {
      this.stopIfIdle();
    }
  }

  private rescoreAfterPause(document: vscode.TextDocument): void {
    const draft = this.drafts.get(document);
    if (!draft) return;
    clearTimeout(draft.pause);
    draft.failure = undefined;
    this.changed.fire(document.uri);
    const rescore = async (): Promise<void> => {
      // An earlier job may take a while, and only the newest text is worth scoring after it.
      await this.engine.idle;
      if (!this.drafts.has(document) || document.getText() === draft.result?.line.response) return;
      try {
        draft.result = await this.score(document.getText(), draft, vscode.ProgressLocation.Window);
        if (this.drafts.delete(document)) this.drafts.set(document, draft);
        this.scored.fire();
      } catch (error) {
        draft.failure =
          error instanceof Cancelled ? "Cancelled. Type to go on." : (describeFailure(error) ?? "The log says why.");
        throw error;
      } finally {
        this.changed.fire(document.uri);
      }
    };
    draft.pause = setTimeout(() => this.messages.attempt(rescore()), TYPING_PAUSE_MS);
  }

  private async score(
    text: string,
    { scorerChoice, origin, began }: Setup,
    location: vscode.ProgressLocation,
  ): Promise<Jobs["rescore"]["result"]> {
    const editOf = origin && (await this.runs.locate(origin)).trace.trace;
    if (editOf && began !== undefined && fingerprint(editOf.response) !== began)
      throw new UserError(
        "The run's files have changed, and the trace that this draft was made from is not where it was.",
      );
    return this.engine.ask("rescore", { ...scorerChoice, trace: draftOf(text, editOf), editOf }, location);
  }

  private stopIfIdle(): void {
    if (this.drafts.size === 0) this.engine.stop();
  }

  /** Null while the text is not the one that was scored. */
  private async analyse(document: vscode.TextDocument): Promise<AnalysedDraft | null> {
    const { result, origin } = this.drafts.get(document) ?? {};
    if (result?.line.response !== document.getText()) return null;
    return analyseDraft(result.line, origin && (await this.runs.locate(origin)), this.viewSettings.inUse.settings);
  }

  /** The edit of one of this group's traces that was scored last, if one is open. */
  editIn(subject: Subject): AnalysedDraft | undefined {
    const { address, group, inUse } = subject;
    for (const { origin, result } of [...this.drafts.values()].reverse()) {
      const trace = origin?.run === address.run && group.traces.find(({ index }) => index === origin.trace);
      if (trace && result) return analyseDraft(result.line, { ...subject, trace }, inUse.settings);
    }
    return undefined;
  }

  async shownIn(document: vscode.TextDocument): Promise<Shown | null> {
    const analysed = await this.analyse(document);
    if (!analysed) return null;
    const { trace, group, scaleGroup } = analysed;
    return isScored(trace)
      ? { trace, group, page: layOutDraft(trace, tokenStyles(trace, scaleGroup, this.viewSettings.display)) }
      : null;
  }

  private lensesOfTrace(uri: vscode.Uri, address: TraceAddress): vscode.CodeLens[] {
    const { length } = this.saved(address);
    const command = { title: counted(length, "saved draft"), command: "merciLens.openDraft", arguments: [uri] };
    return length > 0 ? [new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), command)] : [];
  }

  async provideCodeLenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const address = addressOf(document.uri);
    if (address) return this.lensesOfTrace(document.uri, address);
    const draft = this.drafts.get(document);
    if (!draft && !document.fileName.endsWith(ENDING)) return [];
    const waiting = draft
      ? draft.failure
        ? `Not scored. ${draft.failure}`
        : "Rescoring…"
      : "Not scored: its model is not known here";
    const [figures, ...notes] = (await this.analyse(document))?.lines ?? [waiting];
    const tokens = draft?.result?.line.tokens?.length;
    const read = tokens && notes.length > 0 ? [`read ${draft.result!.computed} of ${tokens} tokens`] : [];
    // Lenses do not wrap, so the notes go on the last line.
    const lensAt = (line: number) => (title: string) =>
      new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
        title: asLabelText(title),
        tooltip: title,
        command: "",
      });
    return [lensAt(0)(figures!), ...[...notes, ...read].map(lensAt(document.lineCount - 1))];
  }

  dispose(): void {
    this.drafts.clear();
    this.stopIfIdle();
    this.owned.dispose();
  }
}
