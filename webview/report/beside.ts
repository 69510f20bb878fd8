import type { SettingsInUse } from "../../src/inspect/changes";
import type { Note } from "../../src/notes/note";
import type { Run } from "../../src/runs/run";
import type { Place } from "../../src/views/place";
import { DEFAULT_DISPLAY } from "../../src/views/display";
import type { WholeRun } from "../../src/views/report-data";
import { subjectIn } from "../../src/views/subject";
import type { Box } from "../page";
import { showInAddress } from "./address";
import { drawTraceText } from "./trace-text";

/** The traces that a report has of a run. */
export interface HeldRun extends Run {
  whole?: WholeRun | undefined;
  notes: Note[];
}

const LEFT_OUT =
  "This trace is not in the report, which has only some of the run's traces. Make a report with other --steps or --groups, or open the run in the editor.";

/** Shows one trace, or two on one colour scale, to the right of a page. Each is named by its place in its whole run. */
export function showBeside(
  root: Box,
  chosen: readonly [run: HeldRun, trace: number][],
  inUse: SettingsInUse,
  place?: Place,
): void {
  const subjects = chosen.map(([run, trace]) => {
    const held = run.whole ? run.whole.places.indexOf(trace) : trace;
    return held < 0 ? undefined : subjectIn(run, held, inUse, run.notes);
  });
  root.selectAll("article").remove();
  subjects.forEach((subject, side) => {
    const article = root.append("article").attr("tabindex", 0);
    if (!subject) return void article.text(LEFT_OUT);
    const choose = (chosenPlace?: Place): void => {
      highlight(chosenPlace);
      showInAddress(subject, chosen[side]![0].source, chosenPlace);
    };
    const highlight = drawTraceText(
      article.node()!,
      { ...subject, beside: subjects[1 - side] },
      DEFAULT_DISPLAY,
      choose,
    );
    choose(place);
  });
}
