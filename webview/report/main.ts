/** A report shows one run; or two, each by itself and in comparison. */
import { select } from "d3-selection";
import { counted } from "../../src/common/text";
import { sourceOf } from "../../src/features/compare/digest";
import { labelsOf } from "../../src/features/compare/labels";
import { PAGES } from "../../src/features/registry";
import { settingsInUse } from "../../src/features/what-if/what-if";
import { resolveSettings } from "../../src/method/settings";
import { groupAt, traceAt } from "../../src/features/notes/spot";
import { buildRun, stepsOf } from "../../src/runs/run";
import { REPORT_DATA_ID, type ReportData } from "../../src/features/export/report-data";
import type { Box } from "../page";
import { drawBeside, type HeldRun } from "./beside";
import { amendPosition, goTo, linkInAddress, onNavigation, positionNow, type Position } from "./history";
import { showPage } from "./page-view";
import { showRun } from "./run-view";
import { askDirectly } from "./service";
import "./report.css";

interface Tab extends Pick<Position, "tab" | "side"> {
  title: string;
  show: (root: Box) => void;
}

const data = JSON.parse(document.getElementById(REPORT_DATA_ID)!.textContent) as ReportData;
const inUse = settingsInUse(data.settings, resolveSettings(data.settings), data.trial ?? {});
const runs = data.runs.map(({ name, source, traces, whole, notes, trials, rightRule }, side): HeldRun => ({
  ...buildRun(name, traces, rightRule),
  side,
  source,
  whole,
  notes,
  trials: trials ?? [],
}));
const [first, second] = runs;
const labels = second ? labelsOf([sourceOf(first!), sourceOf(second)]) : [];
const report = { runs, inUse, data, ask: askDirectly(runs, data.compared) };

function tabsAbout(shown: HeldRun[], label?: string): Tab[] {
  return PAGES.filter(([, { runCount }]) => runCount === shown.length).map(([name, page]) => ({
    tab: name,
    side: shown[0]!.side,
    title: label === undefined ? page.title : `${page.title} of ${label}`,
    show: (root) => showPage(root, report, name, page, shown),
  }));
}

const tabs = runs.flatMap((run, side): Tab[] => {
  const notes = run.notes.length > 0 ? `, with ${counted(run.notes.length, "note")}` : "";
  const title = `${labels[side] ?? "Traces"}${notes}`;
  const traces: Tab = { tab: "traces", side, title, show: (root) => showRun(root, report, run, data) };
  const pages = tabsAbout([run], labels[side]);
  return run.whole || stepsOf(run).length > 1 ? [...pages, traces] : [traces, ...pages];
});
if (second) tabs.unshift(...tabsAbout(runs));

const body = select(document.body);
const buttons = body
  .append("nav")
  .attr("id", "views")
  .attr("role", "tablist")
  .selectAll("button")
  .data(tabs)
  .join("button")
  .attr("role", "tab")
  .text(({ title }) => title)
  .on("click", (_, { tab, side }) => {
    const now = positionNow()!;
    if (now.tab !== tab || now.side !== side || (tab === "traces" && now.beside)) goTo({ tab, side });
  });

if (data.runs.some(({ isPart }) => isPart)) {
  body
    .append("p")
    .attr("id", "part")
    .text("This report holds only the steps and groups that were chosen for it, and every figure in it is of those.");
}

/** Where the address leads, for an entry of the history that the report did not make. */
function positionInAddress(): Position {
  const link = linkInAddress();
  const start = { tab: tabs[0]!.tab, side: tabs[0]!.side };
  if (!link) return start;
  const named = runs.filter(({ source }) => link.runs.includes(source ?? ""));
  for (const run of named.length > 0 ? named : runs) {
    const group = groupAt(link, run);
    const trace = group && traceAt(link, run.load(group));
    if (trace !== undefined)
      return { tab: "traces", side: run.side, trace, place: link.span && { characters: link.span } };
  }
  body
    .insert("p", "#view")
    .attr("id", "lost-link")
    .attr("class", "caution")
    .text("The link is to a trace that this report does not have.");
  return start;
}

/** A page is drawn anew unless only the traces beside it have changed. */
function draw(previous?: Position): void {
  body.select("#lost-link").remove();
  if (!positionNow()) amendPosition(positionInAddress());
  const position = positionNow()!;
  const { beside = [], place, scrollTop } = position;
  const pageOf = (one: Position): string => JSON.stringify([one.tab, one.side, one.page]);
  if (!previous || position.tab === "traces" || pageOf(previous) !== pageOf(position)) {
    const chosen = tabs.find(({ tab, side }) => tab === position.tab && side === position.side)!;
    buttons.attr("aria-selected", (one) => one === chosen);
    body.select("#view").remove();
    const view = body.append<HTMLElement>("div").attr("id", "view");
    if (position.tab !== "traces" || beside.length === 0) chosen.show(view);
  }
  drawBeside(body.select("#view"), runs, beside, inUse, place);
  // A page takes its height only once it has been fitted to the room that the traces leave it.
  if (scrollTop !== undefined)
    requestAnimationFrame(() =>
      requestAnimationFrame(() => requestAnimationFrame(() => body.select("aside").property("scrollTop", scrollTop))),
    );
}

document.title = `${runs.map(({ name }) => name).join(" and ")} · Merci Lens`;
onNavigation(draw);
