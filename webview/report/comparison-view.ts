import { select } from "d3-selection";
import { compareRuns, type Comparison } from "../../src/compare/comparison";
import { digestRun } from "../../src/compare/digest";
import { both, type Both } from "../../src/compare/pairing";
import type { SettingsInUse } from "../../src/inspect/changes";
import { describeSettingsInUse } from "../../src/inspect/what-if";
import { queryOf } from "../../src/notes/link";
import { spotOf } from "../../src/notes/spot";
import { changesIn } from "../../src/overview/phrase-sample";
import { groupHolding } from "../../src/runs/run";
import type { FromBoard } from "../../src/views/board";
import { comparisonAsMarkdown } from "../../src/views/comparison-markdown";
import type { ComparedRuns } from "../../src/views/report-data";
import { Board } from "../boards/board";
import type { Box } from "../page";
import { openBeside, type HeldRun } from "./beside";
import { download } from "./download";
import { advancePosition, positionNow } from "./history";

/** Null for a trace that the report left out. */
function addressOf(run: HeldRun, trace: number): string | null {
  const held = run.whole ? run.whole.places.indexOf(trace) : trace;
  if (held < 0) return null;
  const spot = spotOf(run.load(groupHolding(run, held)!), held);
  return `${location.href.split("#")[0]}#${queryOf({ runs: run.source === undefined ? [] : [run.source], ...spot })}`;
}

/** The comparison, and to its right the traces that were chosen in it. `fixed` is for runs that are not here whole. */
export function showComparison(
  root: Box,
  [first, second]: Both<HeldRun>,
  inUse: SettingsInUse,
  fixed?: ComparedRuns,
): void {
  const settings = describeSettingsInUse(inUse);
  let { step, isSwapped } = positionNow()!.comparison ?? { step: null, isSwapped: false };
  const sides = (): Both<HeldRun> => (isSwapped ? [second, first] : [first, second]);

  let comparison: Comparison | undefined = fixed?.comparison;

  function draw(): void {
    if (fixed) return board.show({ kind: "comparison", ...fixed, settings, isFixed: true });
    const runs = sides();
    comparison = compareRuns(
      both((side) => digestRun(runs[side], inUse.settings)),
      { step },
    );
    board.show({ kind: "comparison", comparison, changes: changesIn(runs, comparison.phraseSample), settings });
  }

  function receive(message: FromBoard): void {
    if (message.type === "openPair") return openBeside(both((side) => [sides()[side].side, message.traces[side]]));
    if (message.type === "openTrace")
      return openBeside([[sides()[message.side ?? 0].side, message.trace]], message.place);
    if (message.type === "exportChart") return download(`${message.name}.svg`, "image/svg+xml", message.svg);
    if (message.type === "copyMarkdown") {
      const markdown = comparisonAsMarkdown(comparison!, (side, trace) => addressOf(sides()[side], trace));
      return void navigator.clipboard.writeText(markdown).then(() => select("#copy-markdown").text("Copied"));
    }
    if (message.type === "swap") isSwapped = !isSwapped;
    else if (message.type === "openStep" && message.narrows && message.step !== step) step = message.step;
    else return;
    advancePosition({ comparison: { step, isSwapped } });
    queueMicrotask(draw);
  }

  const board = new Board(root.append("aside").node()!, { inEditor: false, send: receive });
  draw();
}
