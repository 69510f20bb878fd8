import type * as vscode from "vscode";
import type { Exporter } from "../exporter";
import type { Messages } from "../messages";
import { Board } from "./board";

export function createAuditBoard(assets: vscode.Uri, exporter: Exporter, messages: Messages): Board {
  const board: Board = new Board("Audit", assets, (message) => {
    const { model } = board;
    if (message.type === "exportChart") messages.attempt(exporter.text(`audit-${message.name}.svg`, message.svg));
    if (message.type === "export" && model?.kind === "audit") {
      messages.attempt(exporter.text("audit.json", `${JSON.stringify(model.audit)}\n`));
    }
  });
  return board;
}
