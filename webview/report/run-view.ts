import { whiskersOf } from "../../src/inspect/luck";
import { verdictOf } from "../../src/wording/repeatability";
import { tableAsCsv } from "../../src/inspect/table";
import { settingsInUse, tryAlso } from "../../src/inspect/what-if";
import type { TokenRange } from "../../src/merci/filters";
import { resolveSettings } from "../../src/merci/settings";
import { firstScoredIn, firstToShow, type Run } from "../../src/runs/run";
import { DEFAULT_DISPLAY } from "../../src/views/display";
import { present } from "../../src/views/panel/present";
import { WHISKER_PAUSE_MS, type FromPanel, type View } from "../../src/views/panel/protocol";
import { isAboutRun, runPageOf } from "../../src/views/panel/run-pages";
import type { ReportData } from "../../src/views/report-data";
import { subjectIn } from "../../src/views/subject";
import type { Box } from "../page";
import { Panel } from "../panel";
import { download } from "./download";
import { drawTraceText } from "./trace-text";

/** The panel and the trace side by side, with this function in place of the extension. */
export function showRun(root: Box, run: Run, { settings: overrides, trial: exported = {} }: ReportData): void {
  const saved = resolveSettings(overrides);
  let trial = exported;
  let inUse = settingsInUse(overrides, saved, trial);
  let display = DEFAULT_DISPLAY;
  let trace = firstScoredIn(run.load(firstToShow(run)));
  let view: View;
  let selection: TokenRange | undefined;
  let whiskerPause: number | undefined;

  function draw(): void {
    const subject = subjectIn(run, trace, inUse);
    const choose = drawTraceText(text, subject, display, (token) =>
      receive({ type: "openTrace", trace, range: { start: token, end: token + 1 } }),
    );
    const runPage = isAboutRun(view.page) ? runPageOf(run, inUse, view) : undefined;
    panel.receive({ type: "live", change: { whiskers: null } });
    panel.receive({ type: "model", model: present(subject, display, view, runPage) });
    panel.receive({ type: "live", change: { cursor: selection?.start ?? null } });
    if (selection) choose(selection);
    clearTimeout(whiskerPause);
    whiskerPause = setTimeout(() => {
      const whiskers = view.page === "group" ? whiskersOf(subject.group) : null;
      panel.receive({ type: "live", change: { whiskers, verdict: verdictOf(run, inUse.settings) } });
    }, WHISKER_PAUSE_MS);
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
        [trace, selection] = [run.groups[message.group]!.members[0]!, undefined];
        break;
      case "try":
      case "reset":
        trial = message.type === "try" ? tryAlso(trial, message.change) : {};
        inUse = settingsInUse(overrides, saved, trial);
        break;
      case "display":
        display = { ...display, ...message.change };
        break;
      case "exportTable":
        return download("traces.csv", "text/csv", tableAsCsv(run, inUse, view.query));
      case "exportChart":
        return download(`${message.name}.svg`, "image/svg+xml", message.svg);
    }
    // Later, so that the panel has finished with the event, or with being built.
    queueMicrotask(draw);
  }

  const text = root.append("article").attr("id", "trace").attr("tabindex", 0).node()!;
  const side = root.append("aside").node()!;
  const panel: Panel = new Panel(side, { inEditor: false, state: {}, send: receive, remember: () => {} });
}
