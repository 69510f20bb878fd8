import * as vscode from "vscode";
import { distinct } from "../method/statistics";
import type { Navigator } from "./navigator";
import type { OpenRuns } from "./open-runs";
import type { Boards } from "./panels/board";
import { INSPECTOR, isWebview } from "./tabs";
import { addressOf } from "./trace/documents";

interface Pages {
  boards: Boards;
  navigator: Navigator;
  runs: OpenRuns;
}

function runsIn(tab: vscode.Tab | undefined, { boards, navigator }: Pages): string[] {
  const board = Object.values(boards).find(({ viewType }) => isWebview(tab, viewType));
  if (board) return distinct(board.runs ?? []);
  if (isWebview(tab, INSPECTOR)) return distinct([navigator.current?.run]);
  return tab?.input instanceof vscode.TabInputText ? distinct([addressOf(tab.input.uri)?.run]) : [];
}

export function isComparisonInFront({ boards: { compare } }: Pages): boolean {
  return isWebview(vscode.window.tabGroups.activeTabGroup.activeTab, compare.viewType) && compare.runs !== undefined;
}

/** The runs that a command may mean: those of the active tab, or else those on screen, or else all that are open. */
export function runsInFront(pages: Pages): string[] {
  const { activeTabGroup, all } = vscode.window.tabGroups;
  const shownIn = (groups: readonly vscode.TabGroup[]): string[] =>
    distinct(groups.flatMap(({ activeTab }) => runsIn(activeTab, pages)));
  return [shownIn([activeTabGroup]), shownIn(all)].find((runs) => runs.length > 0) ?? pages.runs.keys;
}
