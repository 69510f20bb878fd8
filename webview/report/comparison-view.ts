import { compareRuns } from "../../src/compare/comparison";
import { digestRun } from "../../src/compare/digest";
import { both, type Both } from "../../src/compare/pairing";
import type { Lens } from "../../src/inspect/changes";
import { describeLens } from "../../src/inspect/what-if";
import type { Run } from "../../src/runs/run";
import type { FromBoard } from "../../src/views/board";
import { DEFAULT_DISPLAY } from "../../src/views/display";
import { subjectIn } from "../../src/views/subject";
import { Board } from "../boards/board";
import type { Box } from "../page";
import { download } from "./download";
import { drawTraceText } from "./trace-text";

/** The comparison, and to its right the pair of traces that was chosen in it. */
export function showComparison(root: Box, [first, second]: Both<Run>, lens: Lens): void {
  const { settings } = lens;
  let runs: Both<Run> = [first, second];
  let step: number | null = null;

  function openPair(traces: Both<number>): void {
    const subjects = both((side) => subjectIn(runs[side], traces[side], lens));
    root.selectAll("article").remove();
    subjects.forEach((subject, side) => {
      const text = root.append("article").attr("tabindex", 0).node()!;
      drawTraceText(text, { ...subject, beside: subjects[1 - side] }, DEFAULT_DISPLAY, () => {});
    });
  }

  function draw(): void {
    const digests = both((side) => digestRun(runs[side], settings));
    board.show({
      kind: "comparison",
      comparison: compareRuns(digests, { step }),
      settings: describeLens(lens),
    });
  }

  function receive(message: FromBoard): void {
    if (message.type === "openPair") return openPair(message.traces);
    if (message.type === "exportChart") return download(`${message.name}.svg`, "image/svg+xml", message.svg);
    if (message.type === "swap") runs = [runs[1], runs[0]];
    if (message.type === "openStep" && message.narrows) step = message.step;
    queueMicrotask(draw);
  }

  const board = new Board(root.append("aside").node()!, { inEditor: false, send: receive });
  draw();
}
