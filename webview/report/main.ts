/** A report shows one run; or two, each by itself and in comparison. */
import { select } from "d3-selection";
import { counted } from "../../src/common/text";
import { sourceOf } from "../../src/compare/digest";
import { labelsOf } from "../../src/compare/labels";
import { settingsInUse } from "../../src/inspect/what-if";
import { resolveSettings } from "../../src/merci/settings";
import { groupAt, traceAt } from "../../src/notes/spot";
import { buildRun, stepsOf } from "../../src/runs/run";
import { REPORT_DATA_ID, type ReportData } from "../../src/views/report-data";
import type { Box } from "../page";
import { linkInAddress } from "./address";
import type { HeldRun } from "./beside";
import { showComparison } from "./comparison-view";
import { showOverview } from "./overview-view";
import { showRun, type Opening } from "./run-view";
import "./report.css";

type Tab = [title: string, show: (root: Box, opening?: Opening) => void];

const data = JSON.parse(document.getElementById(REPORT_DATA_ID)!.textContent) as ReportData;
const inUse = settingsInUse(data.settings, resolveSettings(data.settings), data.trial ?? {});
const runs = data.runs.map(({ name, source, traces, whole, notes, rightRule }): HeldRun => ({
  ...buildRun(name, traces, rightRule),
  source,
  whole,
  notes,
}));
const [first, second] = runs;
const labels = second ? labelsOf([sourceOf(first!), sourceOf(second)]) : [];
const tracesTabs = runs.map((run, side): Tab => [
  `${labels[side] ?? "Traces"}${run.notes.length > 0 ? `, with ${counted(run.notes.length, "note")}` : ""}`,
  (root, opening) => showRun(root, run, data, opening),
]);
const tabs = runs.flatMap((run, side): Tab[] => {
  const overview: Tab = [second ? `Overview of ${labels[side]}` : "Overview", (root) => showOverview(root, run, inUse)];
  const traces = tracesTabs[side]!;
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

if (data.runs.some(({ isPart }) => isPart)) {
  body
    .append("p")
    .attr("id", "part")
    .text("This report holds only the steps and groups that were chosen for it, and every figure in it is of those.");
}

function open(tab: Tab, opening?: Opening): void {
  history.replaceState(null, "", location.href.split("#")[0]);
  body.select("#lost-link").remove();
  buttons.attr("aria-selected", (one) => one === tab);
  body.select("#view").remove();
  tab[1](body.append<HTMLElement>("div").attr("id", "view"), opening);
}

function openAddress(): void {
  const link = linkInAddress();
  if (!link) return open(tabs[0]!);
  const named = runs.filter(({ source }) => link.runs.includes(source ?? ""));
  for (const run of named.length > 0 ? named : runs) {
    const group = groupAt(link, run);
    const trace = group && traceAt(link, run.load(group));
    if (trace !== undefined)
      return open(tracesTabs[runs.indexOf(run)]!, { trace, place: link.span && { characters: link.span } });
  }
  open(tabs[0]!);
  body
    .insert("p", "#view")
    .attr("id", "lost-link")
    .attr("class", "caution")
    .text("The link is to a trace that this report does not have.");
}

document.title = `${runs.map(({ name }) => name).join(" and ")} · Merci Lens`;
openAddress();
window.addEventListener("hashchange", openAddress);
