import { basename } from "node:path";
import * as vscode from "vscode";
import { shortName } from "../common/text";
import { asLabelText } from "../common/escape";
import { NO_MODEL } from "../common/wording-only";
import type { Choices } from "./choices";
import { SECTION } from "./settings";

const HEAD_CHARACTERS = 20;

function createItem(id: string, name: string, command: string, priority: number): vscode.StatusBarItem {
  return Object.assign(vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Right, priority), {
    name,
    command,
  });
}

/** Says what Score Rollouts will use: the checkpoint and the device in one item, and the head in another. */
export function createStatusBar(choices: Choices): vscode.Disposable {
  const modelItem = createItem("merciLens.model", "Merci Lens model", "merciLens.chooseCheckpoint", 2);
  const headItem = createItem("merciLens.head", "Merci Lens head", "merciLens.chooseHead", 1);
  const update = (): void => {
    const [model, head] = [choices.get("model"), choices.get("head")];
    const settings = vscode.workspace.getConfiguration(SECTION);
    const wanted = settings.get<string>("server.states") ? "server" : String(settings.get("device"));
    const last = choices.get("device");
    const device = wanted === "auto" ? (last ?? wanted) : wanted;
    modelItem.text =
      model === NO_MODEL
        ? "$(whole-word) Wording only"
        : `$(beaker) ${model ? asLabelText(basename(model)) : "No checkpoint"} · ${asLabelText(device === "auto" ? "auto device" : device.toUpperCase())}`;
    modelItem.tooltip = [
      "The checkpoint and device that Merci Lens scores with. Click to choose a checkpoint.",
      `Backbone: ${model ?? "none chosen"}`,
      `Device: ${wanted}${last ? `; the last scoring ran on ${last}` : ""}`,
    ].join("\n");
    const headName = head && basename(head).replace(/(?<=.)(?:\.head)?\.safetensors$/, "");
    headItem.text = headName ? `Head: ${asLabelText(shortName(headName, HEAD_CHARACTERS))}` : "No head";
    headItem.tooltip = `Score Rollouts counts the rollouts against ${head ?? "each other"}. Click to change that.`;
    if (model ?? head) headItem.show();
  };
  update();
  modelItem.show();
  return vscode.Disposable.from(
    modelItem,
    headItem,
    choices.onDidChange(update),
    vscode.workspace.onDidChangeConfiguration(update),
  );
}
