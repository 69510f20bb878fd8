import { select } from "d3-selection";
import { whiskersOf } from "../../src/inspect/luck";
import { verdictOf } from "../../src/wording/repeatability";
import { tableAsCsv } from "../../src/inspect/table";
import { settingsInUse, tryAlso } from "../../src/inspect/what-if";
import { resolveSettings } from "../../src/merci/settings";
import { placeNotes } from "../../src/notes/note";
import { firstScoredIn, firstToShow } from "../../src/runs/run";
import { tokensOf, type Place } from "../../src/views/place";
import { DEFAULT_DISPLAY } from "../../src/views/display";
import { present } from "../../src/views/panel/present";
import { WHISKER_PAUSE_MS, type FromPanel, type View } from "../../src/views/panel/protocol";
import { isAboutRun, runPageOf } from "../../src/views/panel/run-pages";
import type { ReportData } from "../../src/views/report-data";
import { subjectIn } from "../../src/views/subject";
import type { Box } from "../page";
import { Panel } from "../panel";
import { showInAddress } from "./address";
import type { HeldRun } from "./beside";
import { download } from "./download";
import { drawTraceText } from "./trace-text";

/** What a link asks to see. */
export interface Opening {
  trace: number;
  place: Place | undefined;
}

/** The panel and the trace side by side, with this function in place of the extension. */
export function showRun(
  root: Box,
  run: HeldRun,
  { settings: overrides, trial: exported = {} }: ReportData,
  opening?: Opening,
): void {
  const saved = resolveSettings(overrides);
  let trial = exported;
  let inUse = settingsInUse(overrides, saved, trial);
  let display = DEFAULT_DISPLAY;
  let trace = opening?.trace ?? [...placeNotes(run, run.notes).keys()][0] ?? firstScoredIn(run.load(firstToShow(run)));
  let view: View;
  let selection = opening?.place;
  let drawn: { key: unknown[]; highlight: (place?: Place) => void } | undefined;
  let whiskerPause: number | undefined;

  function draw(): void {
    const subject = subjectIn(run, trace, inUse, run.notes);
    const key = [trace, inUse, display];
    // Drawing the same text anew would undo the reader's selection, and fold what they have opened.
    if (!drawn?.key.every((part, at) => part === key[at])) {
      const onChoose = (range: Place): void => receive({ type: "openTrace", trace, range });
      drawn = { key, highlight: drawTraceText(text, subject, display, onChoose) };
    }
    const runPage = isAboutRun(view.page) ? runPageOf(run, inUse, view, run.notes) : undefined;
    panel.receive({ type: "live", change: { whiskers: null } });
    panel.receive({ type: "model", model: present(subject, display, view, runPage) });
    showSelection();
    clearTimeout(whiskerPause);
    whiskerPause = setTimeout(() => {
      const whiskers = view.page === "group" ? whiskersOf(subject.group) : null;
      panel.receive({ type: "live", change: { whiskers, verdict: verdictOf(run, inUse.settings) } });
    }, WHISKER_PAUSE_MS);
  }

  function showSelection(): void {
    const subject = subjectIn(run, trace, inUse);
    const tokens = selection === undefined ? undefined : tokensOf(subject.trace, selection);
    panel.receive({ type: "live", change: { cursor: tokens?.start ?? null } });
    drawn!.highlight(selection);
    showInAddress(subject, run.source, selection);
  }

  function receive(message: FromPanel): void {
    switch (message.type) {
      case "view":
        view = message.view;
        break;
      case "openTrace":
        selection = message.range;
        if (message.trace === trace) return showSelection();
        trace = message.trace;
        break;
      case "copyLink":
        return void navigator.clipboard.writeText(location.href).then(() => select("#copy-link").text("Copied"));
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
        return download("traces.csv", "text/csv", tableAsCsv(run, inUse, view.query, run.notes));
      case "exportChart":
        return download(`${message.name}.svg`, "image/svg+xml", message.svg);
    }
    // Later, so that the panel has finished with the event, or with being built.
    queueMicrotask(draw);
  }

  const text = root.append("article").attr("id", "trace").attr("tabindex", 0).node()!;
  const side = root.append("aside").node()!;
  const state = run.notes.length > 0 && !opening ? { page: "notes" as const } : {};
  const panel: Panel = new Panel(side, { inEditor: false, state, send: receive, remember: () => {} });
}
