import { counted } from "../../src/common/text";
import type { ComparedPrompt } from "../../src/compare/by-prompt";
import type { Comparison, ListedPair } from "../../src/compare/comparison";
import * as wording from "../../src/wording/comparison";
import type { BoardModel } from "../../src/views/board";
import { button, dropdown } from "../controls";
import { actOn, explained, link, place, section, table } from "../page";
import type { BoardCanvas } from "./canvas";
import { drawChanges } from "./changes";
import { gridIn } from "./grid";
import { curvesCaption, drawBonusBoxes, drawCurve, drawPassCurve, SIGNS } from "./comparison-charts";

const LISTED = 12;
const LEFT_OVER_LISTED = 200;
const PROMPTS_A_PAGE = 20;
const MENDED_BY_RESCORING = ["heads", "unscored", "exposure"];

function drawOpening({ parent, send, inEditor }: BoardCanvas, comparison: Comparison, isFixed = false): void {
  const { names, labels, sizes, step, steps, cautions } = comparison;
  names.forEach((name, side) => {
    const line = parent.append("p").attr("class", `side-name side-${side}`);
    line.append("strong").text(`${SIGNS[side]} ${labels[side]} `);
    line
      .append("span")
      .attr("title", name)
      .text(`${counted(sizes[side]!.traces, "trace")} in ${counted(sizes[side]!.groups, "group")}`);
  });
  const choices = [
    { value: "", text: "All steps" },
    ...steps.map((one) => ({ value: String(one), text: `Step ${one}` })),
  ];
  const narrow = (value: string): void => send({ type: "openStep", step: value ? Number(value) : null, narrows: true });
  place(
    parent.append<HTMLElement>("div").attr("class", "controls"),
    ...(steps.length > 1 && !isFixed
      ? [dropdown("step", "Which steps are compared", choices, String(step ?? ""), narrow)]
      : []),
    ...(isFixed ? [] : [button("swap", "Swap", "Exchange the two runs", () => send({ type: "swap" }))]),
    ...(inEditor
      ? [
          button("export-comparison", "Export", "Save both runs and this page as one HTML file", () =>
            send({ type: "export" }),
          ),
        ]
      : []),
  );
  parent.append("p").attr("id", "pairing").attr("class", "lead").text(wording.describePairing(comparison));
  for (const { kind, text } of cautions) {
    const note = parent.append<HTMLElement>("div").attr("class", "caution controls");
    note.append("span").text(text);
    if (inEditor && MENDED_BY_RESCORING.includes(kind)) {
      place(
        note,
        button("rescore", "Score both…", "Score both runs with one backbone and head", () => send({ type: "rescore" })),
      );
    }
  }
}

function drawLists(canvas: BoardCanvas, comparison: Comparison): void {
  for (const { id, title, headings, meanings, pairs, cells } of wording.pairLists(comparison)) {
    const caption = `${pairs.length > LISTED ? `The first ${LISTED}. ` : ""}Choose one to see both runs' traces side by side.`;
    table(section(canvas, id, title, caption), explained(headings, meanings), pairs.slice(0, LISTED), cells)
      .attr("title", ({ question }) => question)
      .call(actOn, ({ traces }: ListedPair) => canvas.send({ type: "openPair", traces }));
  }
}

/** It lasts from one redraw to the next. */
let promptsShown = PROMPTS_A_PAGE;

function drawPrompts(canvas: BoardCanvas, comparison: Comparison): void {
  const { byPrompt } = comparison;
  const caption =
    "These are each run's commonest answers, with a tick on the right ones. Prompts that collapsed come first. Choose one to see both runs' traces side by side.";
  const box = section(canvas, "by-prompt", `Answers to each prompt (${byPrompt.length.toLocaleString("en")})`, caption);
  const drawRows = (): void => {
    box.selectAll(".scrolls, .link").remove();
    table(
      box,
      explained(wording.promptHeadings(comparison), wording.promptHeadingMeanings(comparison)),
      byPrompt.slice(0, promptsShown),
      wording.promptCells,
    )
      .attr("title", ({ question }) => question)
      .classed("collapsed", ({ collapses }) => collapses.some(Boolean))
      .call(actOn, ({ traces }: ComparedPrompt) => canvas.send({ type: "openPair", traces }));
    if (promptsShown >= byPrompt.length) return;
    link(box, "more-prompts", "Show more", "Show more of the prompts", () => {
      promptsShown *= 5;
      drawRows();
    });
  };
  drawRows();
}

function drawLeftOver({ parent }: BoardCanvas, { leftOver, pairs, labels }: Comparison): void {
  leftOver.forEach((groups, side) => {
    if (groups.length === 0) return;
    const box = parent
      .append<HTMLElement>("details")
      .attr("id", `left-over-${side}`)
      .property("open", pairs === 0);
    const some = groups.length > LEFT_OVER_LISTED ? `; the first ${LEFT_OVER_LISTED}` : "";
    box.append("summary").text(`Left over in ${labels[side]} (${groups.length}${some})`);
    table(box, [], groups.slice(0, LEFT_OVER_LISTED), (group) => [wording.promptLabel(group, group.label)]);
  });
}

export function drawComparison(
  canvas: BoardCanvas,
  { comparison, changes, settings, isFixed }: BoardModel & { kind: "comparison" },
): void {
  const { parent } = canvas;
  drawOpening(canvas, comparison, isFixed);
  if (comparison.pairs === 0) parent.append("p").attr("class", "caution").text(wording.NO_PAIRS);
  else {
    parent.append("p").attr("id", "outcome").text(wording.describeOutcome(comparison));
    const box = section(
      canvas,
      "figures",
      "Means over the paired groups",
      `The change is from ${comparison.labels.join(" to ")}.`,
    );
    table(
      box,
      explained(wording.figureHeadings(comparison), wording.figureHeadingMeanings(comparison)),
      wording.shownFigures(comparison),
      wording.figureCells,
    )
      .classed("beyond-noise", wording.isBeyondNoise)
      .attr("title", wording.figureMeaning);
    box.append("p").attr("class", "caption").text(wording.LIMITS);
    const grid = gridIn(canvas, 2);
    drawPassCurve(grid, comparison);
    drawBonusBoxes(grid, comparison);
    drawChanges(canvas, section(canvas, "changes", "What changed", ""), changes, comparison.labels);
    drawPrompts(canvas, comparison);
    drawLists(canvas, comparison);
  }
  if (comparison.curves.length > 0) {
    const grid = gridIn(
      { ...canvas, parent: section(canvas, "training", "Over training", curvesCaption(comparison)) },
      3,
    );
    for (const curve of comparison.curves) drawCurve(grid, curve, comparison);
  }
  drawLeftOver(canvas, comparison);
  parent.append("footer").text(settings);
}
