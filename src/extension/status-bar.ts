import { basename } from "node:path";
import * as vscode from "vscode";
import { DEVICE, PRECISION } from "../common/defaults";
import { asLabelText } from "../views/escape";
import type { Choices } from "./choices";

export function createStatusBar(choices: Choices): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("merciLens.model", vscode.StatusBarAlignment.Right);
  item.name = "Merci Lens model";
  item.command = "merciLens.chooseCheckpoint";
  const update = (): void => {
    const model = choices.get("model");
    item.text = `$(beaker) ${model ? asLabelText(basename(model)) : "No checkpoint"} · ${DEVICE.toUpperCase()}`;
    item.tooltip = [
      "What Merci Lens scores with. Click to choose a checkpoint.",
      `Backbone: ${model ?? "none chosen"}`,
      `Head: ${choices.get("head") ?? "none chosen"}`,
      `Device: ${DEVICE}, ${PRECISION}`,
    ].join("\n");
  };
  update();
  item.show();
  return vscode.Disposable.from(item, choices.onDidChange(update));
}
