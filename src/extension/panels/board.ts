import * as vscode from "vscode";
import type { AnyPage, PageHost, PageModel, PageState, TextModel } from "../../features/page";
import { PageController } from "../../features/page-controller";
import { PAGES, type PageName } from "../../features/registry";
import { stemOfRun, type Exporter } from "../exporter";
import type { Messages } from "../messages";
import type { OpenRuns } from "../open-runs";
import { loadWebview } from "./html";

export interface BoardParts {
  assets: vscode.Uri;
  state: vscode.Memento;
  runs: OpenRuns;
  exporter: Exporter;
  messages: Messages;
  /** What the editor does in the same way for every page. */
  host: Omit<PageHost, "draw" | "remember" | "saveChart">;
}

/** Earlier releases kept each of their three pages in a form of its own. */
function converted(saved: { run?: string; view?: object; sides?: string[]; step?: number | null }): PageState {
  if (saved.run) return { runs: [saved.run], view: saved.view! };
  return saved.sides ? { runs: saved.sides, view: { step: saved.step } } : { runs: [], view: { audit: saved } };
}

/** The editor's tab for one page. It follows the page's runs and the settings, and comes back after a restart. */
export class Board implements vscode.Disposable {
  readonly viewType: string;
  private readonly word: string;
  private readonly controller: PageController;
  private readonly owned: vscode.Disposable;
  private panel: vscode.WebviewPanel | undefined;
  private model: PageModel | undefined;

  constructor(
    private readonly name: PageName,
    private readonly page: AnyPage,
    private readonly parts: BoardParts,
  ) {
    const { host, state, runs, exporter, messages } = parts;
    this.word = page.title.toLowerCase();
    this.viewType = `merciLens.${this.word}`;
    const links = PAGES.filter(([, other]) => other !== page && other.runCount === page.runCount).map(
      ([other, { title }]): [string, string] => [other, title],
    );
    this.controller = new PageController(page, {
      ...host,
      draw: (model) => this.draw({ ...model, links }),
      remember: (shown) => messages.attempt(state.update(this.viewType, shown)),
      saveChart: (chart, shown) =>
        exporter.text(`${shown.length === 1 ? stemOfRun(shown[0]!) : this.word}-${chart.name}.svg`, chart.svg),
    });
    this.owned = vscode.Disposable.from(
      vscode.window.registerWebviewPanelSerializer(this.viewType, {
        deserializeWebviewPanel: (panel) => Promise.resolve(this.restore(panel)),
      }),
      runs.onDidChange(() => messages.attempt(this.controller.refresh())),
    );
  }

  /** The runs that the page shows, while it and they are open. */
  get runs(): string[] | undefined {
    return this.controller.runs;
  }

  async show(runs: string[], change: object = {}): Promise<void> {
    const { page, controller } = this;
    const isReturn = JSON.stringify(runs) === JSON.stringify(this.runs);
    const view = (isReturn && page.viewOnReturn?.(controller.state!.view)) || page.firstView;
    if (runs.length > 1) {
      controller.stop();
      await this.parts.runs.openTogether(runs);
    }
    const options = { retainContextWhenHidden: true };
    if (this.panel) this.panel.reveal();
    else this.adopt(vscode.window.createWebviewPanel(this.viewType, page.title, vscode.ViewColumn.One, options));
    this.turnTo({ runs, view: { ...view, ...change } });
  }

  /** Does what the page's own button for a report does. */
  exportReport(): Promise<unknown> {
    return this.controller.receive({ type: "export" });
  }

  private turnTo(shown: PageState): void {
    this.draw({ kind: "message", text: this.page.waitingText } as TextModel);
    this.parts.messages.attempt(this.controller.turnTo(shown));
  }

  /** The same model is not sent twice: a redraw would close an open list. */
  private draw(model: PageModel): void {
    if (JSON.stringify(model) !== JSON.stringify(this.model)) void this.panel?.webview.postMessage(model);
    this.model = model;
  }

  private restore(panel: vscode.WebviewPanel): void {
    if (this.panel) return void panel.dispose();
    this.adopt(panel);
    const { state } = this.parts;
    const earlier = state.get<object>(this.word);
    this.turnTo(state.get(this.viewType) ?? (earlier ? converted(earlier) : { runs: [], view: this.page.firstView }));
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    loadWebview(panel.webview, this.parts.assets, this.name);
    panel.webview.onDidReceiveMessage((message: { type: string }) => {
      if (message.type === "ready") void panel.webview.postMessage(this.model);
      else this.parts.messages.attempt(this.controller.receive(message));
    });
    panel.onDidDispose(() => {
      this.panel = undefined;
      this.controller.stop();
    });
  }

  dispose(): void {
    this.controller.stop();
    this.owned.dispose();
  }
}

export type Boards = Record<PageName, Board>;
