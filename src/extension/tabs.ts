import * as vscode from "vscode";

/** The Inspector's view type. Those of the boards are made from their titles. */
export const INSPECTOR = "merciLens.group";

/** The editor puts a prefix of its own before a view type. */
export function isWebview(tab: vscode.Tab | undefined, viewType: string): boolean {
  return tab?.input instanceof vscode.TabInputWebview && tab.input.viewType.endsWith(viewType);
}

/** From the tabs, because a restored panel's own `viewColumn` is wrong at first. */
export function inspectorColumn(): vscode.ViewColumn | undefined {
  return vscode.window.tabGroups.all.find(({ tabs }) => tabs.some((tab) => isWebview(tab, INSPECTOR)))?.viewColumn;
}

/** Where text can be opened without covering the Inspector. */
export function columnBesideInspector(): vscode.ViewColumn {
  return inspectorColumn() === vscode.ViewColumn.One ? vscode.ViewColumn.Two : vscode.ViewColumn.One;
}
