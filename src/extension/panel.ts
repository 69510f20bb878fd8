import * as vscode from "vscode";
import { WHOLE_TABLE } from "../inspect/table";
import { present } from "../views/panel/present";
import {
  isSameTrace,
  type FromPanel,
  type PageName,
  type PanelModel,
  type ToPanel,
  type TraceAddress,
  type View,
} from "../views/panel/protocol";
import type { Messages } from "./messages";
import type { OpenRuns } from "./open-runs";
import { pageFor } from "./panel-page";
import type { Viewpoint } from "./viewpoint";

const VIEW_TYPE = "merciLens.group";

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

  private panel: vscode.WebviewPanel | undefined;
  private address: TraceAddress | undefined;
  private view: View = { page: "group", query: WHOLE_TABLE, offset: 0 };
  private cursor: number | null = null;
  /** A page to turn to, once the webview is there to hear of it. */
  private wantedPage: PageName | undefined;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly assets: vscode.Uri,
    private readonly runs: OpenRuns,
    private readonly viewpoint: Viewpoint,
    private readonly messages: Messages,
  ) {
    this.owned = vscode.Disposable.from(
      this.requested,
      runs.onDidChange(() => messages.attempt(this.update())),
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
        deserializeWebviewPanel: (panel, state: { address?: TraceAddress } | undefined) => {
          this.restore(panel, state?.address);
          return Promise.resolve();
        },
      }),
    );
  }

  /** From the tabs, because a restored panel's own `viewColumn` is wrong at first. */
  get column(): vscode.ViewColumn | undefined {
    const isOurs = ({ input }: vscode.Tab): boolean =>
      input instanceof vscode.TabInputWebview && input.viewType.endsWith(VIEW_TYPE);
    return vscode.window.tabGroups.all.find(({ tabs }) => tabs.some(isOurs))?.viewColumn;
  }

  show(page?: PageName): void {
    if (page) this.post({ type: "showPage", page: (this.wantedPage = page) });
    if (this.panel?.visible) return;
    if (this.panel) return this.panel.reveal(this.column, true);
    this.adopt(
      vscode.window.createWebviewPanel(VIEW_TYPE, "Inspector", {
        viewColumn: vscode.ViewColumn.Two,
        preserveFocus: true,
      }),
    );
  }

  async follow(address: TraceAddress): Promise<void> {
    if (isSameTrace(address, this.address)) return;
    this.address = address;
    this.cursor = null;
    await this.update();
  }

  moveCursor(address: TraceAddress, token: number | null): void {
    if (isSameTrace(address, this.address)) this.post({ type: "cursor", token: (this.cursor = token) });
  }

  private restore(panel: vscode.WebviewPanel, address: TraceAddress | undefined): void {
    if (this.panel) return void panel.dispose();
    this.adopt(panel);
    if (!address || !this.runs.paths.includes(address.run)) return;
    // The editor does not bring back virtual documents by itself.
    this.requested.fire({ message: { type: "openTrace", trace: address.trace }, address, view: this.view });
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    panel.webview.html = pageFor(panel.webview, this.assets);
    panel.webview.onDidReceiveMessage((message: FromPanel) => this.receive(message));
    panel.onDidDispose(() => (this.panel = undefined));
  }

  private receive(message: FromPanel): void {
    if (message.type !== "view") {
      if (this.address) this.requested.fire({ message, address: this.address, view: this.view });
      return;
    }
    this.view = message.view;
    if (this.wantedPage && this.wantedPage !== this.view.page) this.post({ type: "showPage", page: this.wantedPage });
    this.wantedPage = undefined;
    this.messages.attempt(this.update());
  }

  private post(message: ToPanel): void {
    void this.panel?.webview.postMessage(message);
  }

  private async update(): Promise<void> {
    const { address } = this;
    if (!this.panel) return;
    // If the numbers cannot be had, the old ones must not stay on screen.
    let model: PanelModel | null = null;
    try {
      if (address && this.runs.paths.includes(address.run)) {
        model = present(await this.runs.locate(address), this.viewpoint.display, this.view);
      }
    } finally {
      if (address === this.address) {
        this.post({ type: "cursor", token: this.cursor });
        this.post({ type: "model", model });
      }
    }
  }

  dispose(): void {
    this.owned.dispose();
  }
}
