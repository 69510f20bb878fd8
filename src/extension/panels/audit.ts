import type * as vscode from "vscode";
import type { Audit } from "../../inspect/audit/report";
import type { Exporter } from "../exporter";
import type { Messages } from "../messages";
import { Board, type BoardRequest } from "./board";

const STATE_KEY = "audit";

/** The last audit. It takes minutes to make, so it is kept for the workspace. */
export class AuditBoard implements vscode.Disposable {
  private readonly board: Board;

  constructor(
    assets: vscode.Uri,
    private readonly state: vscode.Memento,
    private readonly exporter: Exporter,
    messages: Messages,
  ) {
    this.board = new Board("Audit", assets, {
      serve: (message) => messages.attempt(this.serve(message)),
      restore: () => {
        const audit = state.get<Audit>(STATE_KEY);
        const text = "There is no audit to show. Make one with “Merci Lens: Audit a Head”.";
        this.board.update(audit ? { kind: "audit", audit } : { kind: "message", text });
      },
    });
  }

  async show(audit: Audit): Promise<void> {
    this.board.show({ kind: "audit", audit });
    await this.state.update(STATE_KEY, audit);
  }

  private async serve(message: BoardRequest): Promise<void> {
    if (message.type === "exportChart") await this.exporter.text(`audit-${message.name}.svg`, message.svg);
    if (message.type === "export")
      await this.exporter.text("audit.json", `${JSON.stringify(this.state.get(STATE_KEY))}\n`);
  }

  dispose(): void {
    this.board.dispose();
  }
}
