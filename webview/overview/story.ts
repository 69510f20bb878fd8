import { min } from "d3-array";
import { scaleLinear } from "d3-scale";
import { line } from "d3-shape";
import type { DrawnEvent, DrawnExample, StoryPage } from "../../src/features/overview/story-page";
import { actOn, link, type Box, type Layer } from "../page";
import type { BoardCanvas } from "../boards/canvas";
import "./story.css";

const LANE = { widest: 230, height: 32, inset: 3 };
const AXIS_HEIGHT = 14;

type StepScale = (step: number) => number;

/** Shades the steps of an event on a curve. */
export function shadeEvent(plot: Layer, event: DrawnEvent, x: StepScale, lastStep: number, ys: number[]): void {
  const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
  const shade = plot.append("g").attr("class", event.isProblem ? "span problem" : "span");
  shade
    .append("rect")
    .attr("x", x(event.step))
    .attr("width", x(event.until ?? lastStep) - x(event.step))
    .attr("y", top)
    .attr("height", bottom - top);
  shade.append("path").attr("d", `M${x(event.step)},${top}V${bottom}`);
}

function drawLane(row: Box, event: DrawnEvent, steps: readonly number[], x: StepScale, width: number): void {
  const plot = row.append("svg").attr("width", width).attr("height", LANE.height).attr("aria-hidden", true).append("g");
  shadeEvent(plot, event, x, steps.at(-1)!, [0, LANE.height]);
  const y = scaleLinear(
    [
      Math.min(
        0,
        min(event.values, (value) => value)!,
      ),
      event.top,
    ],
    [LANE.height - LANE.inset, LANE.inset],
  ).clamp(true);
  const points = event.values.flatMap((value, at): [number, number][] =>
    value === null ? [] : [[x(steps[at]!), y(value)]],
  );
  plot.append("path").attr("class", "curve").attr("d", line()(points));
}

function drawExample(canvas: BoardCanvas, parent: Box, example: DrawnExample, side: number): void {
  const box = parent.append<HTMLElement>("div").attr("class", "typical").attr("id", `example-${side}`);
  const header = box.append<HTMLElement>("header");
  header.append("strong").text(example.heading);
  header.append("span").text(example.facts);
  link(header, `open-example-${side}`, "Open", "Open this trace beside the page", () =>
    canvas.send({ type: "openTrace", trace: example.trace }),
  );
  box.append("p").attr("class", "asked").attr("title", example.prompt).text(example.prompt);
  const text = box.append("p").attr("class", "response");
  example.parts.forEach((part, at) => {
    if (at > 0) text.append("span").attr("class", "gap").text(` ${example.gap} `);
    text.append("bdi").text(part);
  });
}

/** A row for each event, with the curve that shows it, over one axis of steps. */
export function drawStory(canvas: BoardCanvas, { events, chosen, examples }: StoryPage, steps: number[]): void {
  if (events.length === 0) return;
  const box = canvas.parent.append<HTMLElement>("section").attr("id", "story").attr("aria-label", "Events");
  const width = Math.min(LANE.widest, Math.round(canvas.width / 4));
  const x = scaleLinear([steps[0]!, steps.at(-1)!], [1, width - 1]);
  events.forEach((event, at) => {
    const row = box
      .append<HTMLElement>("div")
      .attr("id", `event-${at + 1}`)
      .attr("class", event.isProblem ? "event problem" : "event")
      .classed("shown", at === chosen)
      .attr("role", "button")
      .attr("aria-pressed", at === chosen)
      .attr("title", "Show a trace from before this and one from after it")
      .call(actOn, () => canvas.send({ type: "view", change: { event: at, ranges: null } }));
    drawLane(row, event, steps, x, width);
    const sentence = row.append("p");
    sentence.append("strong").text(`${event.opening}:`);
    sentence.append("span").text(` ${event.evidence}.`);
    if (!event.isProblem) row.append("small").attr("title", "Healthy training also shows this").text("no problem");
  });
  const axis = box.append("svg").attr("class", "steps").attr("width", width).attr("height", AXIS_HEIGHT);
  for (const [step, anchor] of [
    [steps[0]!, "start"],
    [steps.at(-1)!, "end"],
  ] as const)
    axis.append("text").attr("x", x(step)).attr("y", 11).attr("text-anchor", anchor).text(`step ${step}`);
  const pair = box.append<HTMLElement>("div").attr("id", "examples");
  examples.forEach((example, side) => drawExample(canvas, pair, example, side));
}
