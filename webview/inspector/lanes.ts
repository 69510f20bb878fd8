import { select } from "d3-selection";
import { excerpt } from "../../src/common/text";
import type { Lane, Routes } from "../../src/features/parting/routes";
import { TINT_LEVELS } from "../../src/features/trace/palette";
import { SECTION_COLOURS, SECTION_KINDS, SECTION_NAMES } from "../../src/runs/outline/kinds";
import type { Box, Layer, PageContext } from "../page";
import { drawRowChart, ROW_HEIGHT, type Plot } from "./row-chart";

/** A larger group has no room for labels, and joins only the result that is followed. */
const MOST_LABELLED = 16;
const HEADROOM = 12;
const BAND = { top: 3, height: 8, middle: 7 };
const LABEL_CHARACTER_WIDTH = 6;

/** The result that the user chose last. It outlives a redraw, which opening a trace causes. */
let chosenResult: string | undefined;

/** One path for each colour, since a large group has thousands of sections and cells. */
function drawBands(row: Layer, { x }: Plot, { sections, novelty, length }: Lane, cellLength: number): void {
  const box = (start: number, end: number, top: number, height: number): string =>
    `M${x(start).toFixed(1)},${top}H${x(end).toFixed(1)}v${height}H${x(start).toFixed(1)}z`;
  for (const kind of new Set(sections.map((section) => section.kind))) {
    const boxes = sections
      .filter((one) => one.kind === kind)
      .map(({ start, end }) => box(start, end, BAND.top, BAND.height));
    row.append("path").attr("class", "lane-section").attr("fill", SECTION_COLOURS[kind]).attr("d", boxes.join(""));
  }
  for (const level of new Set(novelty)) {
    if (level === null) continue;
    const boxes = novelty.map((its, cell) =>
      its === level ? box(cell * cellLength, Math.min(length, (cell + 1) * cellLength), 12, 4) : "",
    );
    row
      .append("path")
      .attr("class", "bar cell")
      .attr("opacity", (level + 0.5) / (TINT_LEVELS - 0.5))
      .attr("d", boxes.join(""));
  }
}

/** Marks the lane's results. A label that would overlap another is left out, and the followed result's comes first. */
function drawResults(
  context: PageContext,
  row: Layer,
  { x }: Plot,
  lane: Lane,
  routes: Routes,
  followed?: string,
): void {
  row.selectAll(".result, .result-label").remove();
  const labelled: { at: number; half: number }[] = [];
  const isFollowed = ({ key }: { key: string }): number => Number(key === followed);
  for (const result of lane.results.toSorted((a, b) => isFollowed(b) - isFollowed(a))) {
    const { key, start, end } = result;
    const [at, { text }] = [x(start), routes.joined.find((one) => one.key === key)!];
    const dot = row
      .insert("circle", ".result")
      .attr("class", "result")
      .classed("followed", key === followed)
      .attr("cx", at)
      .attr("cy", BAND.middle)
      .attr("r", 3.5)
      .on("click", (event: Event) => {
        event.stopPropagation();
        context.send({ type: "openTrace", trace: lane.trace, range: { characters: { start, end } } });
      });
    dot.append("title").text(`Show where this trace first reaches ${text}`);
    const half = (text.length * LABEL_CHARACTER_WIDTH + 3) / 2;
    if (routes.lanes.length > MOST_LABELLED || labelled.some((one) => Math.abs(one.at - at) < one.half + half))
      continue;
    labelled.push({ at, half });
    row.append("text").attr("class", "result-label").attr("x", at).attr("y", -4).text(text);
  }
}

function drawJoins({ x, backdrop }: Plot, { lanes, joined }: Routes, headroom: number, followed?: string): void {
  const lineOf = (key: string): string =>
    lanes
      .flatMap(({ results }, row) => {
        const result = results.find((one) => one.key === key);
        return result ? `${x(result.start)},${row * (ROW_HEIGHT + headroom) + headroom + BAND.middle}` : [];
      })
      .join("L");
  backdrop
    .selectAll("path")
    .data(joined.filter(({ key }) => lanes.length <= MOST_LABELLED || key === followed))
    .join("path")
    .attr("class", "join")
    .classed("followed", ({ key }) => key === followed)
    .attr("d", ({ key }) => `M${lineOf(key)}`);
}

function drawKindKey(box: Box, { lanes }: Routes): void {
  const entries = box
    .insert("p", "svg")
    .attr("class", "lane-key")
    .selectAll("span")
    .data(SECTION_KINDS.filter((kind) => lanes.some(({ sections }) => sections.some((one) => one.kind === kind))))
    .join("span");
  entries.append("i").style("background", (kind) => SECTION_COLOURS[kind]);
  entries.append("span").text((kind) => SECTION_NAMES[kind]);
}

function captionOf({ lanes, joined }: Routes): string {
  return [
    "Each lane is a response, with its final answer at the right. Its sections are an estimate from its wording.",
    lanes.some(({ novelty }) => novelty.length > 0) && "Below them, a stronger orange is higher novelty.",
    joined.length > 0 && "A dot is where it first works out a number, and a line joins those that are equal.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function drawLanes(context: PageContext, routes: Routes): void {
  const { lanes, joined, parting, cellLength } = routes;
  const laneOf = new Map(lanes.map((lane) => [lane.trace, lane]));
  const headroom = joined.length > 0 && lanes.length <= MOST_LABELLED ? HEADROOM : 0;
  const plot = drawRowChart(context, {
    id: "lanes",
    title: "Routes",
    caption: captionOf(routes),
    axis: "characters",
    values: lanes.map(({ length }) => length),
    figure: ({ index }) => excerpt(laneOf.get(index)!.answer, 7),
    figureWidth: 76,
    traces: lanes.map(({ trace }) => context.model.traces.find(({ index }) => index === trace)!),
    headroom,
  });
  const eachLane = (draw: (row: Layer, lane: Lane) => void): void =>
    void plot.rows.each(function ({ index }) {
      draw(select(this), laneOf.get(index)!);
    });
  eachLane((row, lane) => drawBands(row, plot, lane, cellLength));
  const box = context.parent.select<HTMLElement>("#lanes");
  drawKindKey(box, routes);
  if (joined.length === 0) return;

  const key = box.insert("p", "svg").attr("class", "lane-key");
  key.append("span").text("Follow:");
  const buttons = key
    .selectAll("button")
    .data(joined)
    .join("button")
    .attr("id", (_, at) => `follow-${at + 1}`)
    .attr("title", ({ traces }) => `Worked out in ${traces} of the ${lanes.length} traces`)
    .text(({ text }) => text)
    .on("click", (_, result) => follow((chosenResult = result.key)));
  function follow(followed?: string): void {
    buttons.attr("aria-pressed", (result) => result.key === followed);
    drawJoins(plot, routes, headroom, followed);
    eachLane((row, lane) => drawResults(context, row, plot, lane, routes, followed));
  }
  follow(joined.find((result) => result.key === chosenResult)?.key ?? parting?.results[0]?.key ?? joined.at(-1)!.key);
}
