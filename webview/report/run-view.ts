import { select } from "d3-selection";
import { InspectorController, type InspectorActions } from "../../src/features/inspector/inspector-controller";
import { tableAsCsv } from "../../src/features/table/table";
import { settingsInUse, tryAlso } from "../../src/features/what-if/what-if";
import { resolveSettings, type SettingOverrides } from "../../src/method/settings";
import { placeNotes } from "../../src/features/notes/note";
import { firstScoredIn, firstToShow } from "../../src/runs/run";
import type { View } from "../../src/features/inspector/protocol";
import { tokensOf, type Place } from "../../src/features/trace/place";
import type { ReportData } from "../../src/features/export/report-data";
import { subjectIn, type Subject } from "../../src/features/trace/subject";
import type { Box } from "../page";
import { Panel, type Host } from "../inspector/panel";
import { openBeside, type HeldRun } from "./beside";
import { choicesFor, keepChoices } from "./choices";
import { download, downloadChart } from "./download";
import { advancePosition, amendPosition, positionNow, showInAddress } from "./history";
import type { Report } from "./page-view";
import { drawTraceText } from "./trace-text";

/** A trace, and the Inspector beside it. */
export function showRun(root: Box, { ask }: Report, run: HeldRun, data: ReportData): void {
  const [saved, opening] = [resolveSettings(data.settings), positionNow()!];
  let { trial, display } = choicesFor(run, data);
  let inUse = settingsInUse(data.settings, saved, trial);
  let selection = opening.place;
  let drawn: { key: unknown[]; subject: Subject; highlight: (place?: Place) => void } | undefined;

  function drawTrace(subject: Subject, { page, query, offset }: View): void {
    const [before, { trace }] = [positionNow()!, subject.address];
    const hasMoved = before.panel !== undefined && (before.trace !== trace || before.panel.page !== page);
    (hasMoved ? advancePosition : amendPosition)({ trace, panel: { page, query, offset } });
    const key = [trace, inUse, display];
    // Drawing the same text anew would undo the reader's selection, and fold what they have opened.
    if (!drawn?.key.every((part, at) => part === key[at]))
      drawn = { key, subject, highlight: drawTraceText(text, subject, display, showSelection) };
    showSelection(selection);
  }

  function showSelection(place?: Place): void {
    const { subject, highlight } = drawn!;
    selection = place;
    inspector.setLive({ cursor: place === undefined ? null : (tokensOf(subject.trace, place)?.start ?? null) });
    highlight(place);
    showInAddress(subject, run.source, place);
  }

  function open(trace: number, place?: Place): Promise<void> | void {
    if (trace === inspector.address?.trace) return showSelection(place);
    selection = place;
    return inspector.follow({ run: String(run.side), trace });
  }

  function choose(tried: SettingOverrides, colouring = display): Promise<void> {
    if (tried !== trial) inUse = settingsInUse(data.settings, saved, tried);
    [trial, display] = [tried, colouring];
    keepChoices(run, { trial, display });
    return inspector.update();
  }

  const actions: InspectorActions = {
    openTrace: ({ trace, range }) => open(trace, range),
    openPlaces: ({ places }) =>
      openBeside(places.map(({ trace, place }) => [run.side, run.whole?.places[trace] ?? trace, place])),
    openGroup: ({ group }) => open(run.groups[group]!.members[0]!),
    try: ({ change }) => choose(tryAlso(trial, change)),
    reset: () => choose({}),
    display: ({ change }) => choose(trial, { ...display, ...change }),
    copyLink: () => navigator.clipboard.writeText(location.href).then(() => select("#copy-link").text("Copied")),
    exportTable: (_, __, { query }) => download("traces.csv", "text/csv", tableAsCsv(run, inUse, query, run.notes)),
    exportChart: downloadChart,
  };

  const text = root.append("article").attr("id", "trace").attr("tabindex", 0).node()!;
  const inspector = new InspectorController({
    ask,
    isShowing: () => text.isConnected,
    isOpen: () => true,
    locate: (address) => Promise.resolve({ ...subjectIn(run, address.trace, inUse, run.notes), address }),
    notesOf: () => run.notes,
    display: () => display,
    post: (message) => panel.receive(message),
    actions: () => actions,
    attempt: (work) => void work,
    willShow: drawTrace,
  });
  const state =
    opening.panel ?? (run.notes.length > 0 && opening.trace === undefined ? { page: "notes" as const } : {});
  // Later, so that the panel has finished with the event, or with being built.
  const send: Host["send"] = (message) => queueMicrotask(() => void inspector.receive(message));
  const panel = new Panel(root.append("aside").node()!, { inEditor: false, state, send, remember: () => {} });
  void open(
    opening.trace ?? [...placeNotes(run, run.notes).keys()][0] ?? firstScoredIn(run.load(firstToShow(run))),
    selection,
  );
}
