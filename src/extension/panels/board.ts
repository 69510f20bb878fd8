import * as vscode from "vscode";
import type { BoardModel, FromBoard } from "../../views/board";
import { pageFor } from "./html";

/** A webview that draws one model, such as an audit, and passes on what the user asks for in it. */
export class Board implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  model: BoardModel | undefined;

  constructor(
    private readonly title: string,
    private readonly assets: vscode.Uri,
    private readonly onRequest: (message: Exclude<FromBoard, { type: "ready" }>) => void,
  ) {}

  get isOpen(): boolean {
    return this.panel !== undefined;
  }

  show(model: BoardModel): void {
    if (this.panel) this.panel.reveal();
    else {
      const options = { enableScripts: true, localResourceRoots: [this.assets] };
      const viewType = `merciLens.${this.title.toLowerCase()}`;
      this.panel = vscode.window.createWebviewPanel(viewType, this.title, vscode.ViewColumn.One, options);
      this.panel.webview.html = pageFor(this.panel.webview, this.assets, "board");
      this.panel.webview.onDidReceiveMessage((message: FromBoard) =>
        message.type === "ready" ? void this.panel?.webview.postMessage(this.model) : this.onRequest(message),
      );
      this.panel.onDidDispose(() => (this.panel = undefined));
    }
    this.update(model);
  }

  /** The same model is not sent twice: a redraw would close an open list. */
  update(model: BoardModel): void {
    if (JSON.stringify(model) !== JSON.stringify(this.model)) void this.panel?.webview.postMessage(model);
    this.model = model;
  }

  dispose(): void {
    this.panel?.dispose();
  }
}
