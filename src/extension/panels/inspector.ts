import * as vscode from "vscode";
import { Cancelled } from "../../common/errors";
import { stemOf } from "../../common/files";
import { shortName } from "../../common/text";
import { describeProgress, type Progress } from "../../common/reporter";
import { whiskersOf } from "../../inspect/luck";
import { WHOLE_TABLE } from "../../inspect/table";
import type { TokenRange } from "../../merci/filters";
import { present } from "../../views/panel/present";
import { isSameTrace, type TraceAddress } from "../../views/address";
import {
  NOTHING_LIVE,
  viewForAnotherRun,
  WHISKER_PAUSE_MS,
  type FromPanel,
  type Live,
  type PageName,
  type PanelModel,
  type ToPanel,
  type View,
} from "../../views/panel/protocol";
import { isAboutRun, type RunPage } from "../../views/panel/run-pages";
import type { Subject } from "../../views/subject";
import type { Messages } from "../messages";
import type { OpenRuns } from "../open-runs";
import { INSPECTOR, inspectorColumn } from "../tabs";
import { pageFor } from "./html";
import type { SeenBeforeFinder } from "./seen-before";
import type { Drafts } from "../trace/drafts";
import type { ViewSettings } from "../view-settings";

/** A page about the whole run that takes longer than this shows its progress. */
const PAGE_WAIT_MS = 400;

/** What the user asked for in the panel, and which trace it was showing. */
export interface PanelRequest {
  message: Exclude<FromPanel, { type: "view" }>;
  address: TraceAddress;
  view: View;
}

/** The webview that inspects the open trace, its group and its run. */
export class InspectorPanel implements vscode.Disposable {
  private readonly requested = new vscode.EventEmitter<PanelRequest>();
  readonly onDidRequest = this.requested.event;

  private readonly restored = new vscode.EventEmitter<TraceAddress>();
  /** The editor has brought the panel back after a restart, but it does not bring back virtual documents. */
  readonly onDidRestore = this.restored.event;

  private panel: vscode.WebviewPanel | undefined;
  private address: TraceAddress | undefined;
  private view: View = { page: "group", query: WHOLE_TABLE, offset: 0 };
  private live = NOTHING_LIVE;
  private selected: TokenRange | null = null;
  /** The model on screen, as JSON. */
  private posted = "";
  private updates = 0;
  private whiskerPause: NodeJS.Timeout | undefined;
  /** A page to turn to, once the webview is there to hear of it. */
  private wantedPage: PageName | undefined;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly assets: vscode.Uri,
    private readonly runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
    private readonly seen: SeenBeforeFinder,
    private readonly drafts: Drafts,
    private readonly messages: Messages,
  ) {
    this.owned = vscode.Disposable.from(
      this.requested,
      this.restored,
      runs.onDidChange(() => messages.attempt(this.update())),
      drafts.onDidScore(() => messages.attempt(this.update())),
      vscode.window.registerWebviewPanelSerializer(INSPECTOR, {
        deserializeWebviewPanel: (panel, state: { address?: TraceAddress } | undefined) => {
          this.restore(panel, state?.address);
          return Promise.resolve();
        },
      }),
    );
  }

  /** The search, the filter and the order of a run's table: those on screen, if the Inspector is open on that run. */
  queryFor(run: string): View["query"] {
    return this.panel && run === this.address?.run ? this.view.query : WHOLE_TABLE;
  }

  showWhatIf(): void {
    this.show();
    this.post({ type: "showWhatIf" });
  }

  show(page?: PageName): void {
    if (page) this.post({ type: "showPage", page: (this.wantedPage = page) });
    if (this.panel?.visible) return;
    if (this.panel) return this.panel.reveal(inspectorColumn(), true);
    this.adopt(
      vscode.window.createWebviewPanel(INSPECTOR, "Inspector", {
        viewColumn: vscode.ViewColumn.Two,
        preserveFocus: true,
      }),
    );
  }

  async follow(address: TraceAddress): Promise<void> {
    if (isSameTrace(address, this.address)) return;
    if (address.run !== this.address?.run) this.setLive({ verdict: null });
    if (this.address && address.run !== this.address.run) this.view = viewForAnotherRun(this.view);
    this.address = address;
    this.live = { ...this.live, cursor: null };
    this.selected = null;
    await this.update();
  }

  moveCursor(address: TraceAddress, selected: TokenRange | null): void {
    if (!isSameTrace(address, this.address)) return;
    this.selected = selected;
    this.setLive({ cursor: selected?.start ?? null });
    this.messages.attempt(this.lookUpCursor());
  }

  async lookUpCursor(): Promise<void> {
    const { address } = this;
    if (!this.panel || this.view.page !== "seen" || !address) return this.seen.rest();
    await this.seen.look(await this.runs.locate(address), this.selected, (seen) => this.setLive({ seen }));
  }

  private restore(panel: vscode.WebviewPanel, address: TraceAddress | undefined): void {
    if (this.panel) return void panel.dispose();
    this.adopt(panel);
    if (!address || !this.runs.keys.includes(address.run)) return;
    this.restored.fire(address);
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    panel.webview.html = pageFor(panel.webview, this.assets, "inspector");
    panel.webview.onDidReceiveMessage((message: FromPanel) => this.receive(message));
    panel.onDidDispose(() => {
      this.panel = undefined;
      this.seen.rest();
    });
  }

  private receive(message: FromPanel): void {
    if (message.type !== "view") {
      if (this.address) this.requested.fire({ message, address: this.address, view: this.view });
      return;
    }
    this.view = message.view;
    this.posted = "";
    if (this.wantedPage && this.wantedPage !== this.view.page) this.post({ type: "showPage", page: this.wantedPage });
    this.wantedPage = undefined;
    this.messages.attempt(this.update());
  }

  private post(message: ToPanel): void {
    void this.panel?.webview.postMessage(message);
  }

  private setLive(change: Partial<Live>): void {
    this.live = { ...this.live, ...change };
    this.post({ type: "live", change });
  }

  /** A model that is on screen already is not sent again: a redraw would close an open list. */
  private postModel(model: PanelModel | null): boolean {
    const text = JSON.stringify(model);
    if (text === this.posted) return false;
    this.posted = text;
    clearTimeout(this.whiskerPause);
    this.setLive({ ...this.live, whiskers: null });
    this.post({ type: "model", model });
    return true;
  }

  private async update(): Promise<void> {
    const { address, view } = this;
    const update = ++this.updates;
    const isLatest = (): boolean => update === this.updates;
    if (!this.panel) return;
    if (!address || !this.runs.keys.includes(address.run)) return void this.postModel(null);
    try {
      const subject = await this.runs.locate(address);
      // An overview beside it may be of another run.
      if (this.panel && isLatest()) this.panel.title = `Inspector: ${shortName(stemOf(subject.run.name), 24)}`;
      const show = (runPage?: RunPage): boolean =>
        isLatest() &&
        this.postModel(present(subject, this.viewSettings.display, view, runPage, this.drafts.editIn(subject)));
      const isNew = show(isAboutRun(view.page) ? await this.runPage(subject, view, show) : undefined);
      if (isNew) this.whiskerPause = setTimeout(() => this.messages.attempt(this.addLuck(subject)), WHISKER_PAUSE_MS);
    } catch (error) {
      // If the numbers cannot be had, the old ones must not stay on screen.
      if (isLatest() && !(error instanceof Cancelled)) this.postModel(null);
      throw error;
    }
    this.messages.attempt(this.lookUpCursor());
  }

  private async addLuck({ address, run, group, inUse }: Subject): Promise<void> {
    if (this.view.page === "group") this.setLive({ whiskers: whiskersOf(group) });
    if (!run.groups.some(({ scored }) => scored > 0)) return;
    const verdict = await (await this.runs.get(address.run)).ask("verdict", inUse.settings, { topic: "verdict" });
    if (address.run === this.address?.run) this.setLive({ verdict });
  }

  private async runPage({ address, run, inUse }: Subject, view: View, showWaiting: () => void): Promise<RunPage> {
    const reader = await this.runs.get(address.run);
    const progress = (step: Progress): void => this.setLive({ progress: describeProgress(step) });
    progress(run.isBeingRead ? { stage: "Reading", done: run.size, unit: "traces" } : { stage: "Working" });
    const waiting = setTimeout(showWaiting, PAGE_WAIT_MS);
    return reader
      .ask("page", { view, inUse, notes: this.runs.notesOf(address.run) }, { topic: "page", progress })
      .finally(() => clearTimeout(waiting));
  }

  dispose(): void {
    clearTimeout(this.whiskerPause);
    this.owned.dispose();
  }
}
