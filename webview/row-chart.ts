import { axisBottom } from "d3-axis";
import { scaleLinear, type ScaleLinear } from "d3-scale";
import type { Selection } from "d3-selection";
import { compact } from "../src/common/text";
import type { PanelTrace } from "../src/views/panel-protocol";

export const ROW_HEIGHT = 18;
export const MIDDLE = ROW_HEIGHT / 2;
const MARGIN = { top: 4, bottom: 20, left: 104 };
const PIXELS_PER_TICK = 60;

export type Layer = Selection<SVGGElement, unknown, null, undefined>;
export type Rows = Selection<SVGGElement, PanelTrace, SVGGElement, unknown>;

export interface Frame {
  parent: Selection<HTMLElement, unknown, null, undefined>;
  width: number;
  traces: readonly PanelTrace[];
  selected: number;
  onOpen: (trace: PanelTrace) => void;
}

export interface ChartSpec {
  id: string;
  title: string;
  caption: string;
  /** The axis covers these and 0. */
  values: number[];
  /** The figure at the right of a row, and the room that it needs. */
  figure: (trace: PanelTrace) => string;
  figureWidth: number;
}

export interface Plot {
  x: ScaleLinear<number, number>;
  height: number;
  /** Under the rows. */
  backdrop: Layer;
  overlay: Layer;
  rows: Rows;
}

function rowLabel({ right, reward }: PanelTrace): string {
  return `${right === null ? "" : right ? "✓ " : "✗ "}r = ${compact(reward)}`;
}

/** What the charts share: a row for each trace that opens it, a label at each end, and an axis. */
export function drawRowChart({ parent, width, traces, selected, onOpen }: Frame, spec: ChartSpec): Plot {
  const section = parent.append("section").attr("id", spec.id);
  section.append("h2").text(spec.title);
  section.append("p").attr("class", "caption").text(spec.caption);

  const height = traces.length * ROW_HEIGHT;
  const [low, high] = [Math.min(0, ...spec.values), Math.max(0, ...spec.values)];
  const plotEnd = width - spec.figureWidth - 12;
  const x = scaleLinear(low === high ? [0, 1] : [low, high], [MARGIN.left, plotEnd]).nice();
  const plot = section
    .append("svg")
    .attr("width", width)
    .attr("height", MARGIN.top + height + MARGIN.bottom)
    .attr("role", "group")
    .attr("aria-label", spec.title)
    .append("g")
    .attr("transform", `translate(0, ${MARGIN.top})`);
  const backdrop = plot.append("g");
  plot
    .append("g")
    .attr("class", "axis")
    .attr("transform", `translate(0, ${height})`)
    .call(
      axisBottom(x)
        .ticks(Math.max(2, (plotEnd - MARGIN.left) / PIXELS_PER_TICK))
        .tickSize(3),
    );

  const rows = plot
    .append("g")
    .selectAll<SVGGElement, PanelTrace>("g")
    .data(traces)
    .join("g")
    .attr("id", ({ number }) => `${spec.id}-${number}`)
    .attr("class", "row")
    .classed("selected", ({ index }) => index === selected)
    .attr("transform", (_, row) => `translate(0, ${row * ROW_HEIGHT})`)
    .attr("tabindex", 0)
    .attr("role", "button")
    .on("click", (_, trace) => onOpen(trace))
    .on("keydown", (event: KeyboardEvent, trace) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onOpen(trace);
    });
  rows.append("title").text(({ tooltip }) => tooltip);
  rows
    .append("rect")
    .attr("class", "target")
    .attr("x", 0.5)
    .attr("width", width - 1)
    .attr("height", ROW_HEIGHT);
  const addText = (className: string, at: number, text: (trace: PanelTrace) => string): void =>
    void rows.append("text").attr("class", className).attr("x", at).attr("y", MIDDLE).text(text);
  addText("number", 4, ({ number }) => `#${number}`);
  addText("reward", 32, rowLabel);
  addText("figure", width - 4, spec.figure);
  return { x, height, backdrop, overlay: plot.append("g").attr("pointer-events", "none"), rows };
}

export function drawBars(
  { x, rows }: Plot,
  value: (trace: PanelTrace) => number | null,
): Selection<SVGRectElement, PanelTrace, SVGGElement, unknown> {
  return rows
    .filter((trace) => value(trace) !== null)
    .append("rect")
    .attr("class", "bar")
    .attr("x", x(0))
    .attr("y", 4)
    .attr("width", (trace) => x(value(trace)!) - x(0))
    .attr("height", ROW_HEIGHT - 8);
}

/** A vertical line across all rows. */
export function drawRule({ x, height }: Plot, layer: Layer, value: number, className: string): void {
  layer
    .append("path")
    .attr("class", className)
    .attr("d", `M${x(value)},-3V${height}`);
}
