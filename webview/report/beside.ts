import { compact, decimal } from "../../src/common/text";
import type { SettingsInUse } from "../../src/features/what-if/changes";
import { known } from "../../src/method/statistics";
import type { SavedTrial } from "../../src/features/farming/trials";
import type { Note } from "../../src/features/notes/note";
import type { TraceAnalysis } from "../../src/runs/analysis";
import { markOf } from "../../src/runs/outcome/right-rule";
import type { Run } from "../../src/runs/run";
import type { Place } from "../../src/features/trace/place";
import { DEFAULT_DISPLAY } from "../../src/features/trace/display";
import type { WholeRun } from "../../src/features/export/report-data";
import { subjectIn, type Subject } from "../../src/features/trace/subject";
import { link, type Box } from "../page";
import { amendPosition, goTo, positionNow, showInAddress, type SideTrace } from "./history";
import { drawTraceText } from "./trace-text";

/** The traces that a report has of a run. */
export interface HeldRun extends Run {
  /** Its place among the report's runs. */
  side: number;
  whole?: WholeRun | undefined;
  notes: Note[];
  trials: SavedTrial[];
}

const LEFT_OUT =
  "This trace is not in the report, which has only some of the run's traces. Make a report with --steps or --groups, or open the run in the editor.";

/** A trace's place among those that the report has, from its place in the whole run; -1 for one that was left out. */
export const heldPlaceOf = ({ whole }: HeldRun, trace: number): number => whole?.places.indexOf(trace) ?? trace;

export function openBeside(beside: SideTrace[], place?: Place): void {
  const now = positionNow()!;
  if (JSON.stringify([now.beside, now.place]) !== JSON.stringify([beside, place]))
    goTo({ ...now, beside, place, scrollTop: undefined });
}

function describe(trace: TraceAnalysis): string {
  const [{ number, reward, scored }, right] = [trace, markOf(trace)];
  return known([
    `Trace ${number}`,
    right === null ? null : right ? "right" : "wrong",
    reward === null ? null : `reward ${compact(reward)}`,
    scored && `bonus ${decimal(scored.bonus)}`,
  ]).join(", ");
}

/** A button for each trace of the group, and a way to the Inspector. */
function drawGroup(
  parent: Box,
  run: HeldRun,
  { group, trace }: Subject,
  at: number,
  open: (trace: number) => void,
): void {
  const strip = parent
    .append<HTMLElement>("nav")
    .attr("class", "group-traces")
    .attr("aria-label", "The group's traces");
  strip.append("span").text("Traces in this group:");
  strip
    .selectAll("button")
    .data(group.traces)
    .join("button")
    .attr("id", ({ number }) => `beside-${at + 1}-trace-${number}`)
    .attr("aria-current", (one) => one === trace)
    .attr("title", describe)
    .text((one) => `${one.number}${markOf(one) === null ? "" : one.right ? " ✓" : " ✗"}`)
    .on("click", (_, { index }) => open(run.whole?.places[index] ?? index));
  link(strip, `beside-${at + 1}-inspect`, "Inspect", "Open this trace and its group in the Inspector", () =>
    goTo({
      tab: "traces",
      side: run.side,
      trace: trace.index,
      place: positionNow()!.beside?.[at]?.[2] ?? positionNow()!.place,
    }),
  );
}

/** Shows one trace, or two on one colour scale, to the right of a page. */
export function drawBeside(
  root: Box,
  runs: readonly HeldRun[],
  chosen: SideTrace[],
  inUse: SettingsInUse,
  place?: Place,
): void {
  const subjects = chosen.map(([side, trace]) => {
    const run = runs[side]!;
    const held = heldPlaceOf(run, trace);
    return held < 0 ? undefined : subjectIn(run, held, inUse, run.notes);
  });
  const focused = document.activeElement?.closest(".group-traces button")?.id;
  root.selectAll(".beside").remove();
  subjects.forEach((subject, at) => {
    const run = runs[chosen[at]![0]]!;
    const column = root.append<HTMLElement>("div").attr("class", "beside");
    if (subject) drawGroup(column, run, subject, at, (trace) => openBeside(chosen.with(at, [run.side, trace])));
    const article = column.append("article").attr("tabindex", 0);
    if (!subject) return void article.text(LEFT_OUT);
    const choose = (chosenPlace?: Place): void => {
      highlight(chosenPlace);
      showInAddress(subject, run.source, chosenPlace);
      // A selection is one trace's, so it cannot be put back in a pair.
      if (chosen.length > 1) amendPosition({ place: undefined });
    };
    const highlight = drawTraceText(article.node()!, { ...subject, beside: subjects[1 - at] }, DEFAULT_DISPLAY, choose);
    choose(chosen[at]![2] ?? place);
  });
  // Only now do the columns have their width.
  root.selectAll<HTMLElement, unknown>(".beside").each(function (_, at) {
    if (chosen[at]![2]) this.querySelector(".chosen, mark")?.scrollIntoView({ block: "center" });
  });
  if (focused) document.getElementById(focused)?.focus();
}
