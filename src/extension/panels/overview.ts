import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { Cancelled } from "../../common/errors";
import { describeSettingsInUse } from "../../inspect/what-if";
import type { PhraseChanges } from "../../overview/phrases";
import type { BoardModel } from "../../views/board";
import { FIRST_VIEW, type OverviewView } from "../../views/overview-page";
import { stemOfRun, type Exporter } from "../exporter";
import { describeFailure } from "../failures";
import type { Messages } from "../messages";
import type { Navigator } from "../navigator";
import type { OpenRuns } from "../open-runs";
import type { ViewSettings } from "../view-settings";
import { Board, type BoardRequest } from "./board";

const STATE_KEY = "overview";
const WAITING = { kind: "message", text: "Reading the run…" } as const;
/** While a run is being read, drawing it may take this share of the reader's time. */
const SHARE_FOR_DRAWING = 0.3;
const SHORTEST_PAUSE_MS = 300;

interface Shown {
  run: string;
  view: OverviewView;
}

/** The overview of one run, or the page of one of its prompts. It follows the run as it grows and as the settings move. */
export class OverviewBoard implements vscode.Disposable {
  private readonly board: Board;
  private readonly owned: vscode.Disposable;
  private shown: Shown | undefined;
  private updates = 0;
  /** An update is asking again and again, and so will see whatever changes. */
  private isPolling = false;
  private changes: { key: string; found: PhraseChanges } | undefined;

  constructor(
    assets: vscode.Uri,
    private readonly state: vscode.Memento,
    private readonly runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
    private readonly navigator: Navigator,
    private readonly exporter: Exporter,
    private readonly messages: Messages,
  ) {
    this.board = new Board("Overview", assets, {
      serve: (message) => messages.attempt(this.serve(message)),
      restore: () => {
        this.board.update(WAITING);
        void this.turnTo(state.get<Shown>(STATE_KEY));
      },
    });
    this.owned = vscode.Disposable.from(
      this.board,
      runs.onDidChange(() => this.isPolling || messages.attempt(this.update())),
    );
  }

  /** The run that it shows, while it is open. */
  get run(): string | undefined {
    return this.board.isOpen && this.runs.keys.includes(this.shown?.run ?? "") ? this.shown!.run : undefined;
  }

  show(run: string, prompt: number | null = null): Promise<void> {
    const view = run === this.run ? this.shown!.view : FIRST_VIEW;
    this.board.show(WAITING);
    return this.turnTo({ run, view: { ...view, prompt } });
  }

  private async turnTo(shown: Shown | undefined): Promise<void> {
    this.shown = shown;
    this.messages.attempt(this.update());
    await this.state.update(STATE_KEY, shown);
  }

  private async update(): Promise<void> {
    const { shown } = this;
    const update = ++this.updates;
    this.isPolling = false;
    const draw = (model: BoardModel): void => {
      if (update !== this.updates || !this.board.isOpen) throw new Cancelled();
      this.board.update(model);
    };
    if (!shown || !this.board.isOpen) return;
    if (!this.run)
      return draw({ kind: "message", text: "This run was closed. Open another with “Merci Lens: Open Run”." });
    try {
      await (shown.view.prompt === null ? this.drawOverview(shown, draw) : this.drawPrompt(shown, draw));
    } catch (error) {
      if (error instanceof Cancelled) return;
      const text = describeFailure(error);
      draw({ kind: "message", text: text ?? "The overview failed. The log says why." });
      if (text === null) throw error;
    } finally {
      if (update === this.updates) this.isPolling = false;
    }
  }

  private async drawPrompt(shown: Shown, draw: (model: BoardModel) => void): Promise<void> {
    const { settings } = this.viewSettings.inUse;
    const history = await (await this.runs.get(shown.run)).ask("history", { settings, prompt: shown.view.prompt! });
    if (history) draw({ kind: "prompt", history });
    else if (shown === this.shown) await this.turnTo({ ...shown, view: { ...shown.view, prompt: null } });
  }

  private async drawOverview({ run, view }: Shown, draw: (model: BoardModel) => void): Promise<void> {
    for (;;) {
      this.isPolling = false;
      const [reader, { inUse }, started] = [await this.runs.get(run), this.viewSettings, performance.now()];
      this.isPolling = reader.outline.isBeingRead;
      const { settings } = inUse;
      const page = await reader.ask("overview", { settings, view });
      const { ranges, progress } = page;
      const key = JSON.stringify([run, ranges]);
      const model = { kind: "overview", page, view, settings: describeSettingsInUse(inUse) } as const;
      draw({ ...model, changes: this.changes?.key === key ? this.changes.found : null });
      this.isPolling = progress !== "";
      if (progress === "") {
        if (!ranges) return;
        this.changes = { key, found: await reader.ask("changes", { settings, ranges }, { topic: "changes" }) };
        return draw({ ...model, changes: this.changes.found });
      }
      await delay(Math.max(SHORTEST_PAUSE_MS, (performance.now() - started) / SHARE_FOR_DRAWING));
      draw({ ...model, changes: null });
      if (!this.run) return this.update();
    }
  }

  private async serve(message: BoardRequest): Promise<void> {
    if (!this.shown) return;
    const { run, view } = this.shown;
    switch (message.type) {
      case "view":
        return this.turnTo({ run, view: { ...view, ...message.change } });
      case "openTrace":
        return this.navigator.openBeside({ run, trace: message.trace }, message.place);
      case "export":
        return this.exporter.report([run]);
      case "exportTables":
        return this.exporter.tables(run);
      case "exportChart":
        return this.exporter.text(`${stemOfRun(run)}-${message.name}.svg`, message.svg);
    }
  }

  dispose(): void {
    this.updates++;
    this.owned.dispose();
  }
}
