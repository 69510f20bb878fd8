/** A report shows one run; or two, each by itself and in comparison. */
import { select } from "d3-selection";
import { resolveSettings } from "../../src/merci/settings";
import { buildRun } from "../../src/runs/run";
import { REPORT_DATA_ID, type ReportData } from "../../src/views/report-data";
import type { Box } from "../page";
import { showComparison } from "./comparison-view";
import { showRun } from "./run-view";
import "./report.css";

type Tab = [title: string, show: (root: Box) => void];

const data = JSON.parse(document.getElementById(REPORT_DATA_ID)!.textContent) as ReportData;
const runs = data.runs.map(({ name, traces }) => buildRun(name, traces));
const [first, second] = runs;
const tabs = runs.map((run): Tab => [run.name, (root) => showRun(root, run, data.settings)]);
if (second)
  tabs.unshift(["Comparison", (root) => showComparison(root, [first!, second], resolveSettings(data.settings))]);

const body = select(document.body);
const buttons = body
  .append("nav")
  .attr("id", "views")
  .attr("role", "tablist")
  .attr("hidden", second ? null : true)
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
