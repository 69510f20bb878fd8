import * as vscode from "vscode";
import { stemOf } from "../../common/files";
import { shortName } from "../../common/text";
import { InspectorController, type InspectorActions } from "../../features/inspector/inspector-controller";
import { WHOLE_TABLE } from "../../features/table/table";
import type { TokenRange } from "../../method/filters";
import { isSameTrace, type TraceAddress } from "../../features/trace/address";
import type { FromPanel, PageName, ToPanel, View } from "../../features/inspector/protocol";
import type { Messages } from "../messages";
import type { OpenRuns } from "../open-runs";
import { INSPECTOR, inspectorColumn } from "../tabs";
import type { Drafts } from "../trace/drafts";
import type { ViewSettings } from "../view-settings";
import { loadWebview } from "./html";
import type { SeenBeforeFinder } from "./seen-before";

/** The editor's tab for the Inspector, which shows the open trace, its group and its run. */
export class InspectorPanel implements vscode.Disposable {
  private readonly restored = new vscode.EventEmitter<TraceAddress>();
  /** The editor has brought the panel back after a restart, but it does not bring back virtual documents. */
  readonly onDidRestore = this.restored.event;

  /** Set with the commands, since the actions need parts that are made after this one. */
  actions: InspectorActions = {};
  private readonly controller: InspectorController;
  private panel: vscode.WebviewPanel | undefined;
  private selected: TokenRange | null = null;
  /** A page to turn to, once the webview is there to hear of it. */
  private pendingPage: PageName | undefined;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly assets: vscode.Uri,
    private readonly runs: OpenRuns,
    viewSettings: ViewSettings,
    private readonly seen: SeenBeforeFinder,
    drafts: Drafts,
    private readonly messages: Messages,
  ) {
    this.controller = new InspectorController({
      isShowing: () => this.panel !== undefined,
      isOpen: (run) => runs.keys.includes(run),
      locate: (address) => runs.locate(address),
      ask: (...asked) => runs.ask(...asked),
      notesOf: (run) => runs.notesOf(run),
      display: () => viewSettings.display,
      post: (message) => this.post(message),
      actions: () => this.actions,
      attempt: (work) => messages.attempt(work),
      // An overview beside the Inspector may be of another run.
      willShow: ({ run }) => (this.panel!.title = `Inspector: ${shortName(stemOf(run.name), 24)}`),
      didShow: () => messages.attempt(this.lookUpCursor()),
      editIn: (subject) => drafts.editIn(subject),
    });
    this.owned = vscode.Disposable.from(
      this.controller,
      this.restored,
      runs.onDidChange(() => messages.attempt(this.controller.update())),
      drafts.onDidScore(() => messages.attempt(this.controller.update())),
      vscode.window.registerWebviewPanelSerializer(INSPECTOR, {
        deserializeWebviewPanel: (panel, state: { address?: TraceAddress } | undefined) =>
          Promise.resolve(this.restore(panel, state?.address)),
      }),
    );
  }

  /** The search, the filter and the order of a run's table: those on screen, if the Inspector is open on that run. */
  queryFor(run: string): View["query"] {
    return this.panel && run === this.controller.address?.run ? this.controller.view.query : WHOLE_TABLE;
  }

  showWhatIf(): void {
    this.show();
    this.post({ type: "showWhatIf" });
  }

  show(page?: PageName): void {
    if (page) this.post({ type: "showPage", page: (this.pendingPage = page) });
    if (this.panel?.visible) return;
    if (this.panel) return this.panel.reveal(inspectorColumn(), true);
    this.adopt(
      vscode.window.createWebviewPanel(INSPECTOR, "Inspector", {
        viewColumn: vscode.ViewColumn.Two,
        preserveFocus: true,
      }),
    );
  }

  follow(address: TraceAddress): Promise<void> {
    if (!isSameTrace(address, this.controller.address)) this.selected = null;
    return this.controller.follow(address);
  }

  moveCursor(address: TraceAddress, selected: TokenRange | null): void {
    if (!isSameTrace(address, this.controller.address)) return;
    this.selected = selected;
    this.controller.setLive({ cursor: selected?.start ?? null });
    this.messages.attempt(this.lookUpCursor());
  }

  async lookUpCursor(): Promise<void> {
    const { address, view } = this.controller;
    if (!this.panel || view.page !== "seen" || !address) return this.seen.rest();
    await this.seen.look(await this.runs.locate(address), this.selected, (seen) => this.controller.setLive({ seen }));
  }

  private restore(panel: vscode.WebviewPanel, address: TraceAddress | undefined): void {
    if (this.panel) return void panel.dispose();
    this.adopt(panel);
    if (address && this.runs.keys.includes(address.run)) this.restored.fire(address);
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    loadWebview(panel.webview, this.assets, "inspector");
    panel.webview.onDidReceiveMessage((message: FromPanel) => this.receive(message));
    panel.onDidDispose(() => {
      this.panel = undefined;
      this.seen.rest();
    });
  }

  private receive(message: FromPanel): void {
    if (message.type === "view" && this.pendingPage) {
      if (this.pendingPage !== message.view.page) this.post({ type: "showPage", page: this.pendingPage });
      this.pendingPage = undefined;
    }
    this.messages.attempt(this.controller.receive(message));
  }

  private post(message: ToPanel): void {
    void this.panel?.webview.postMessage(message);
  }

  dispose(): void {
    this.owned.dispose();
  }
}
