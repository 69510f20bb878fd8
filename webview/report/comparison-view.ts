import { compareRuns } from "../../src/compare/comparison";
import { digestRun } from "../../src/compare/digest";
import { both, type Both } from "../../src/compare/pairing";
import type { SettingsInUse } from "../../src/inspect/changes";
import { describeSettingsInUse } from "../../src/inspect/what-if";
import { changesIn } from "../../src/overview/phrase-sample";
import type { FromBoard } from "../../src/views/board";
import type { ComparedRuns } from "../../src/views/report-data";
import { Board } from "../boards/board";
import type { Box } from "../page";
import { showBeside, type HeldRun } from "./beside";
import { download } from "./download";

/** The comparison, and to its right the traces that were chosen in it. `fixed` is for runs that are not here whole. */
export function showComparison(
  root: Box,
  [first, second]: Both<HeldRun>,
  inUse: SettingsInUse,
  fixed?: ComparedRuns,
): void {
  const settings = describeSettingsInUse(inUse);
  let runs: Both<HeldRun> = [first, second];
  let step: number | null = null;

  function draw(): void {
    if (fixed) return board.show({ kind: "comparison", ...fixed, settings, isFixed: true });
    const comparison = compareRuns(
      both((side) => digestRun(runs[side], inUse.settings)),
      { step },
    );
    board.show({ kind: "comparison", comparison, changes: changesIn(runs, comparison.phraseSample), settings });
  }

  function receive(message: FromBoard): void {
    if (message.type === "openPair")
      return showBeside(
        root,
        both((side) => [runs[side], message.traces[side]]),
        inUse,
      );
    if (message.type === "openTrace")
      return showBeside(root, [[runs[message.side ?? 0], message.trace]], inUse, message.place);
    if (message.type === "exportChart") return download(`${message.name}.svg`, "image/svg+xml", message.svg);
    if (message.type === "swap") runs = [runs[1], runs[0]];
    if (message.type === "openStep" && message.narrows) step = message.step;
    queueMicrotask(draw);
  }

  const board = new Board(root.append("aside").node()!, { inEditor: false, send: receive });
  draw();
}
