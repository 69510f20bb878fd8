import * as vscode from "vscode";
import type { BoardModel, FromBoard } from "../../views/board";
import { pageFor } from "./html";

export type BoardRequest = Exclude<FromBoard, { type: "ready" }>;

interface Owner {
  serve: (message: BoardRequest) => void;
  /** The editor has brought the page back after a restart, and it needs its model. */
  restore: () => void;
}

/** A webview that draws one model, such as an audit, and passes on what the user asks for in it. */
export class Board implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private model: BoardModel | undefined;
  private readonly viewType: string;
  private readonly serializer: vscode.Disposable;

  constructor(
    private readonly title: string,
    private readonly assets: vscode.Uri,
    private readonly owner: Owner,
  ) {
    this.viewType = `merciLens.${title.toLowerCase()}`;
    this.serializer = vscode.window.registerWebviewPanelSerializer(this.viewType, {
      deserializeWebviewPanel: (panel) => Promise.resolve(this.restore(panel)),
    });
  }

  get isOpen(): boolean {
    return this.panel !== undefined;
  }

  show(model: BoardModel): void {
    if (this.panel) this.panel.reveal();
    else
      this.adopt(
        vscode.window.createWebviewPanel(this.viewType, this.title, vscode.ViewColumn.One, {
          retainContextWhenHidden: true,
        }),
      );
    this.update(model);
  }

  /** The same model is not sent twice: a redraw would close an open list. */
  update(model: BoardModel): void {
    if (JSON.stringify(model) !== JSON.stringify(this.model)) void this.panel?.webview.postMessage(model);
    this.model = model;
  }

  private restore(panel: vscode.WebviewPanel): void {
    if (this.panel) return void panel.dispose();
    this.adopt(panel);
    this.owner.restore();
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    panel.webview.html = pageFor(panel.webview, this.assets, "board");
    panel.webview.onDidReceiveMessage((message: FromBoard) =>
      message.type === "ready" ? void panel.webview.postMessage(this.model) : this.owner.serve(message),
    );
    panel.onDidDispose(() => (this.panel = undefined));
  }

  dispose(): void {
    this.serializer.dispose();
  }
}
