import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import { toPanelGroup } from "../views/panel-group";
import type { FromPanel, ToPanel, TraceAddress } from "../views/panel-protocol";
import type { Messages } from "./messages";
import type { OpenRuns } from "./open-runs";
import { openSettings } from "./settings";

const VIEW_TYPE = "merciLens.group";

/** The page holds no user text: that arrives in messages. The toolkit looks for its nonce in `csp-nonce`. */
function pageFor(webview: vscode.Webview, assets: vscode.Uri): string {
  const [nonce, styleNonce] = [1, 2].map(() => randomBytes(16).toString("base64"));
  const asset = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${styleNonce}'; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta property="csp-nonce" content="${styleNonce}">
    <link rel="stylesheet" nonce="${styleNonce}" href="${asset("webview.css")}">
    <title>Group</title>
  </head>
  <body><script nonce="${nonce}" src="${asset("webview.js")}"></script></body>
</html>`;
}

/** The charts of the group that the open trace belongs to. */
export class GroupPanel implements vscode.Disposable {
  private readonly requested = new vscode.EventEmitter<TraceAddress>();
  /** The user chose a trace or a group in the panel. */
  readonly onDidChooseTrace = this.requested.event;

  private panel: vscode.WebviewPanel | undefined;
  private address: TraceAddress | undefined;
  private readonly owned: vscode.Disposable;

  constructor(
    private readonly assets: vscode.Uri,
    private readonly runs: OpenRuns,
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

  get column(): vscode.ViewColumn | undefined {
    return this.panel?.viewColumn;
  }

  show(): void {
    if (this.panel) return this.panel.reveal(undefined, true);
    this.adopt(
      vscode.window.createWebviewPanel(VIEW_TYPE, "Group", {
        viewColumn: vscode.ViewColumn.Beside,
        preserveFocus: true,
      }),
    );
  }

  follow(address: TraceAddress): Promise<void> {
    this.address = address;
    return this.update();
  }

  private restore(panel: vscode.WebviewPanel, address: TraceAddress | undefined): void {
    if (this.panel) return void panel.dispose();
    this.adopt(panel);
    // The editor does not bring back virtual documents by itself.
    if (address && this.runs.paths.includes(address.run)) this.requested.fire(address);
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    panel.webview.html = pageFor(panel.webview, this.assets);
    panel.webview.onDidReceiveMessage((message: FromPanel) => this.messages.attempt(this.receive(message)));
    panel.onDidDispose(() => (this.panel = undefined));
  }

  private async receive(message: FromPanel): Promise<void> {
    if (message.type === "ready") return this.update();
    if (message.type === "openSettings") return void (await openSettings());
    if (!this.address) return;
    const run = await this.runs.get(this.address.run);
    const trace = message.type === "openTrace" ? message.trace : run.groups[message.group]?.traces[0]?.index;
    if (trace !== undefined) this.requested.fire({ run: run.path, trace });
  }

  private async update(): Promise<void> {
    const { address } = this;
    if (!this.panel) return;
    // If the numbers cannot be had, the old ones must not stay on screen.
    let message: ToPanel = { type: "empty" };
    try {
      if (!address || !this.runs.paths.includes(address.run)) return;
      const { run, group } = await this.runs.locate(address);
      message = { type: "group", group: toPanelGroup(run, group), selected: address.trace };
    } finally {
      if (address === this.address) void this.panel?.webview.postMessage(message);
    }
  }

  dispose(): void {
    this.owned.dispose();
  }
}
