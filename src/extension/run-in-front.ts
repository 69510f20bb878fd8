import * as vscode from "vscode";
import { distinct } from "../merci/statistics";
import type { Navigator } from "./navigator";
import type { OpenRuns } from "./open-runs";
import type { ComparisonBoard } from "./panels/comparison";
import type { OverviewBoard } from "./panels/overview";
import { INSPECTOR, isWebview } from "./tabs";
import { addressOf } from "./trace/documents";

interface Pages {
  comparisonBoard: ComparisonBoard;
  navigator: Navigator;
  overviewBoard: OverviewBoard;
  runs: OpenRuns;
}

const COMPARISON = "merciLens.comparison";

function runsIn(tab: vscode.Tab | undefined, { comparisonBoard, navigator, overviewBoard }: Pages): string[] {
  if (isWebview(tab, COMPARISON)) return distinct(comparisonBoard.sides ?? []);
  if (isWebview(tab, INSPECTOR)) return distinct([navigator.current?.run]);
  if (isWebview(tab, "merciLens.overview")) return distinct([overviewBoard.run]);
  return tab?.input instanceof vscode.TabInputText ? distinct([addressOf(tab.input.uri)?.run]) : [];
}

export function isComparisonInFront({ comparisonBoard }: Pages): boolean {
  return isWebview(vscode.window.tabGroups.activeTabGroup.activeTab, COMPARISON) && comparisonBoard.sides !== undefined;
}

/** The runs that a command may mean: those of the active tab, or else those on screen, or else all that are open. */
export function runsInFront(pages: Pages): string[] {
  const { activeTabGroup, all } = vscode.window.tabGroups;
  const shownIn = (groups: readonly vscode.TabGroup[]): string[] =>
    distinct(groups.flatMap(({ activeTab }) => runsIn(activeTab, pages)));
  return [shownIn([activeTabGroup]), shownIn(all)].find((runs) => runs.length > 0) ?? pages.runs.keys;
}
