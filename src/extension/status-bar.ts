import { basename } from "node:path";
import * as vscode from "vscode";
import { asLabelText } from "../views/escape";
import type { Choices } from "./choices";
import { SECTION } from "./settings";

export function createStatusBar(choices: Choices): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("merciLens.model", vscode.StatusBarAlignment.Right);
  item.name = "Merci Lens model";
  item.command = "merciLens.chooseCheckpoint";
  const update = (): void => {
    const model = choices.get("model");
    const settings = vscode.workspace.getConfiguration(SECTION);
    const wanted = settings.get<string>("server.states") ? "server" : String(settings.get("device"));
    const last = choices.get("device");
    const device = wanted === "auto" ? (last ?? wanted) : wanted;
    item.text = `$(beaker) ${model ? asLabelText(basename(model)) : "No checkpoint"} · ${asLabelText(device === "auto" ? "auto device" : device.toUpperCase())}`;
    item.tooltip = [
      "The checkpoint and device that Merci Lens scores with. Click to choose a checkpoint.",
      `Backbone: ${model ?? "none chosen"}`,
      `Head: ${choices.get("head") ?? "none chosen"}`,
      `Device: ${wanted}${last ? `; the last scoring ran on ${last}` : ""}`,
    ].join("\n");
  };
  update();
  item.show();
  return vscode.Disposable.from(item, choices.onDidChange(update), vscode.workspace.onDidChangeConfiguration(update));
}
