import { select } from "d3-selection";
import { whiskersOf } from "../../src/inspect/luck";
import { verdictOf } from "../../src/wording/repeatability";
import { tableAsCsv } from "../../src/inspect/table";
import { settingsInUse, tryAlso } from "../../src/inspect/what-if";
import { resolveSettings, type SettingOverrides } from "../../src/merci/settings";
import { placeNotes } from "../../src/notes/note";
import { firstScoredIn, firstToShow } from "../../src/runs/run";
import { tokensOf, type Place } from "../../src/views/place";
import { DEFAULT_DISPLAY, type Display } from "../../src/views/display";
import { present } from "../../src/views/panel/present";
import { WHISKER_PAUSE_MS, type FromPanel, type View } from "../../src/views/panel/protocol";
import { isAboutRun, runPageOf } from "../../src/views/panel/run-pages";
import type { ReportData } from "../../src/views/report-data";
import { subjectIn } from "../../src/views/subject";
import type { Box } from "../page";
import { Panel } from "../panel";
import type { HeldRun } from "./beside";
import { download } from "./download";
import { advancePosition, amendPosition, positionNow, showInAddress } from "./history";
import { drawTraceText } from "./trace-text";

/** The what-if and the colouring are the reader's settings, so Back and a change of tab leave them as they are. */
const choices = new WeakMap<HeldRun, { trial: SettingOverrides; display: Display }>();

/** The panel and the trace side by side, with this function in place of the extension. */
export function showRun(root: Box, run: HeldRun, { settings: overrides, trial: exported = {} }: ReportData): void {
  const saved = resolveSettings(overrides);
  const opening = positionNow()!;
  let { trial, display } = choices.get(run) ?? { trial: exported, display: DEFAULT_DISPLAY };
  let inUse = settingsInUse(overrides, saved, trial);
  let trace = opening.trace ?? [...placeNotes(run, run.notes).keys()][0] ?? firstScoredIn(run.load(firstToShow(run)));
  let view: View;
  let selection = opening.place;
  let drawn: { key: unknown[]; highlight: (place?: Place) => void } | undefined;
  let whiskerPause: number | undefined;

  function draw(): void {
    if (!text.isConnected) return;
    choices.set(run, { trial, display });
    const { page, query, offset } = view;
    const [before, now] = [positionNow()!, { trace, panel: { page, query, offset } }];
    const hasMoved = before.panel !== undefined && (before.trace !== trace || before.panel.page !== page);
    (hasMoved ? advancePosition : amendPosition)(now);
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
  const state =
    opening.panel ?? (run.notes.length > 0 && opening.trace === undefined ? { page: "notes" as const } : {});
  const panel: Panel = new Panel(side, { inEditor: false, state, send: receive, remember: () => {} });
}
