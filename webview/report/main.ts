/** A report shows one run; or two, each by itself and in comparison. */
import { select } from "d3-selection";
import { sourceOf } from "../../src/compare/digest";
import { labelsOf } from "../../src/compare/labels";
import { settingsInUse } from "../../src/inspect/what-if";
import { resolveSettings } from "../../src/merci/settings";
import { buildRun, stepsOf } from "../../src/runs/run";
import { REPORT_DATA_ID, type ReportData } from "../../src/views/report-data";
import type { Box } from "../page";
import type { HeldRun } from "./beside";
import { showComparison } from "./comparison-view";
import { showOverview } from "./overview-view";
import { showRun } from "./run-view";
import "./report.css";

type Tab = [title: string, show: (root: Box) => void];

const data = JSON.parse(document.getElementById(REPORT_DATA_ID)!.textContent) as ReportData;
const inUse = settingsInUse(data.settings, resolveSettings(data.settings), data.trial ?? {});
const runs = data.runs.map(({ name, source, traces, whole }): HeldRun => ({
  ...buildRun(name, traces),
  source,
  whole,
}));
const [first, second] = runs;
const labels = second ? labelsOf([sourceOf(first!), sourceOf(second)]) : [];
const tabs = runs.flatMap((run, side): Tab[] => {
  const overview: Tab = [second ? `Overview of ${labels[side]}` : "Overview", (root) => showOverview(root, run, inUse)];
  const traces: Tab = [labels[side] ?? "Traces", (root) => showRun(root, run, data)];
  return run.whole || stepsOf(run).length > 1 ? [overview, traces] : [traces, overview];
});
if (second) tabs.unshift(["Comparison", (root) => showComparison(root, [first!, second], inUse, data.compared)]);

const body = select(document.body);
const buttons = body
  .append("nav")
  .attr("id", "views")
  .attr("role", "tablist")
  .selectAll("button")
  .data(tabs)
  .join("button")
  .attr("role", "tab")
  .text(([title]) => title)
  .on("click", (_, tab) => open(tab));

function open(tab: Tab): void {
  buttons.attr("aria-selected", (one) => one === tab);
  body.select("#view").remove();
  tab[1](body.append<HTMLElement>("div").attr("id", "view"));
}

document.title = `${runs.map(({ name }) => name).join(" and ")} · Merci Lens`;
open(tabs[0]!);
