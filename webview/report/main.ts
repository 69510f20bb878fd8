/** A report is the panel and the trace side by side, with this file in place of the extension. */
import { select } from "d3-selection";
import { tableAsCsv } from "../../src/inspect/table";
import { lensOf, tryAlso } from "../../src/inspect/what-if";
import type { TokenRange } from "../../src/merci/filters";
import { resolveSettings, type SettingOverrides } from "../../src/merci/settings";
import { buildRun, firstToShow } from "../../src/runs/run";
import { DEFAULT_DISPLAY } from "../../src/views/display";
import { present } from "../../src/views/panel/present";
import type { FromPanel, View } from "../../src/views/panel/protocol";
import { REPORT_DATA_ID, type ReportData } from "../../src/views/report-data";
import { subjectOf } from "../../src/views/subject";
import { Panel } from "../panel";
import "./report.css";
import { drawTraceText } from "./trace-text";

const data = JSON.parse(document.getElementById(REPORT_DATA_ID)!.textContent) as ReportData;
// A damaged trace says so itself when it is opened.
const run = buildRun(data.name, data.traces, () => {});
const saved = resolveSettings(data.settings);

let trial: SettingOverrides = {};
let lens = lensOf(data.settings, saved, trial);
let display = DEFAULT_DISPLAY;
let trace = firstToShow(run);
let view: View;
let selection: TokenRange | undefined;

function download(name: string, type: string, content: string): void {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function draw(): void {
  const subject = subjectOf(run, trace, lens)!;
  const choose = drawTraceText(text, subject, display, (token) =>
    receive({ type: "openTrace", trace, range: { start: token, end: token + 1 } }),
  );
  panel.receive({ type: "model", model: present(subject, display, view) });
  panel.receive({ type: "cursor", token: selection?.start ?? null });
  if (selection) choose(selection);
}

function receive(message: FromPanel): void {
  switch (message.type) {
    case "view":
      view = message.view;
      break;
    case "openTrace":
      [trace, selection] = [message.trace, message.range];
      break;
    case "openGroup":
      [trace, selection] = [run.groups[message.group]!.traces[0]!.index, undefined];
      break;
    case "try":
    case "reset":
      trial = message.type === "try" ? tryAlso(trial, message.change) : {};
      lens = lensOf(data.settings, saved, trial);
      break;
    case "display":
      display = { ...display, ...message.change };
      break;
    case "exportTable":
      return download("traces.csv", "text/csv", tableAsCsv(run, lens, view.query));
    case "exportChart":
      return download(`${message.name}.svg`, "image/svg+xml", message.svg);
  }
  // Later, so that the panel has finished with the event, or with being built.
  queueMicrotask(draw);
}

document.title = `${data.name} · Merci Lens`;
const text = select(document.body).append("article").attr("id", "trace").attr("tabindex", 0).node()!;
const side = select(document.body).append("aside").node()!;
const panel: Panel = new Panel(side, { inEditor: false, state: {}, send: receive, remember: () => {} });
