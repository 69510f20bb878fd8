import { counted } from "../../src/common/text";
import type { ComparedPrompt } from "../../src/features/compare/by-prompt";
import type { Comparison, ListedPair } from "../../src/features/compare/comparison";
import * as wording from "../../src/features/compare/wording";
import { describeBroken, describeDifferences } from "../../src/features/compare/paragraph";
import type { ComparisonModel } from "../../src/features/compare/page";
import { button, dropdown } from "../controls";
import { actOn, explained, link, place, section, table } from "../page";
import type { BoardCanvas } from "../boards/canvas";
import { drawChanges } from "../phrases/changes";
import { gridIn } from "../boards/grid";
import { curvesCaption, drawBonusBoxes, drawCurve, drawPassCurve, SIGNS } from "./comparison-charts";

const LISTED = 12;
const LEFT_OVER_LISTED = 200;
const PROMPTS_A_PAGE = 20;
const MENDED_BY_RESCORING = ["heads", "unscored", "exposure"];

function drawOpening({ parent, send, inEditor, isFixed }: BoardCanvas, comparison: Comparison): void {
  const { names, labels, sizes, step, steps } = comparison;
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
    button(
      "copy-markdown",
      "Copy as Markdown",
      "Copy the summary, the figures and links to the traces",
      () => send({ type: "copyMarkdown" }),
      comparison.pairs > 0,
    ),
    ...(inEditor
      ? [
          button("export-comparison", "Export", "Save both runs and this page as one HTML file", () =>
            send({ type: "export" }),
          ),
        ]
      : []),
  );
}

function drawSummary({ parent, send }: BoardCanvas, comparison: Comparison): void {
  const box = parent.append<HTMLElement>("p").attr("id", "outcome");
  comparison.broken.forEach((broken, side) => {
    if (!broken) return;
    box.append("strong").text(`${describeBroken(comparison, side, broken)} `);
    link(box, `broken-${side}`, "Show an example.", "Open such a trace beside one of the other side", () =>
      send({ type: "openPair", traces: broken.traces }),
    );
    box.append("span").text(" ");
  });
  box.append("span").text(describeDifferences(comparison).join(" "));
}

function drawCautions({ parent, send, inEditor }: BoardCanvas, comparison: Comparison): void {
  parent.append("p").attr("id", "pairing").attr("class", "caption").text(wording.describePairing(comparison));
  for (const { kind, text } of comparison.cautions) {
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

const captionOf = ({ length }: readonly unknown[], sentence: string): string =>
  length > LISTED ? `The first ${LISTED} of ${length.toLocaleString("en")}. ${sentence}` : sentence;

function drawChangedPrompts(canvas: BoardCanvas, comparison: Comparison): void {
  const prompts = wording.changedPrompts(comparison);
  if (prompts.length === 0) return;
  const caption =
    "The surest change comes first. Choose one to see a right trace of the better side beside a wrong one of the other.";
  table(
    section(canvas, "changed-prompts", wording.CHANGED_PROMPTS, captionOf(prompts, caption)),
    wording.changeHeadings(comparison),
    prompts.slice(0, LISTED),
    wording.changeCells,
  )
    .attr("title", ({ question }) => question)
    .classed("beyond-noise", ({ accuracy }) => accuracy!.standsOut)
    .call(actOn, ({ accuracy }: ComparedPrompt) => canvas.send({ type: "openPair", traces: accuracy!.traces }));
}

function drawNoveltyMoved(canvas: BoardCanvas, comparison: Comparison): void {
  if (comparison.noveltyMoved.length === 0) return;
  table(
    section(canvas, "novelty-moved", wording.NOVELTY_MOVED, "Choose one to see both runs' traces side by side."),
    explained(wording.noveltyHeadings(comparison), wording.noveltyHeadingMeanings(comparison)),
    comparison.noveltyMoved,
    wording.noveltyCells,
  )
    .attr("title", ({ question }) => question)
    .call(actOn, ({ traces }: ListedPair) => canvas.send({ type: "openPair", traces }));
}

/** It lasts from one redraw to the next. */
let promptsShown = PROMPTS_A_PAGE;

function drawPrompts(canvas: BoardCanvas, comparison: Comparison): void {
  const { byPrompt } = comparison;
  const caption =
    "These are each run's commonest answers, with a tick where all those traces are right. Prompts that collapsed come first, and then those whose accuracy changed. Choose one to see both runs' traces side by side.";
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

export function drawComparison(canvas: BoardCanvas, { comparison, changes, settings }: ComparisonModel): void {
  const { parent } = canvas;
  drawOpening(canvas, comparison);
  drawSummary(canvas, comparison);
  drawCautions(canvas, comparison);
  if (comparison.pairs > 0) {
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
    drawChangedPrompts(canvas, comparison);
    const grid = gridIn(canvas, 2);
    drawPassCurve(grid, comparison);
    drawBonusBoxes(grid, comparison);
    drawChanges(canvas, section(canvas, "changes", "What changed", ""), changes, comparison.labels);
    drawPrompts(canvas, comparison);
    drawNoveltyMoved(canvas, comparison);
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
