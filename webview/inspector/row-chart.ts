import { axisBottom } from "d3-axis";
import { scaleLinear, type ScaleLinear } from "d3-scale";
import type { Selection } from "d3-selection";
import { compact } from "../../src/common/text";
import type { PanelTrace } from "../../src/features/inspector/protocol";
import { actOn, axisLabel, chart, section, type Layer, type Order, type PageContext } from "../page";

export const ROW_HEIGHT = 18;
export const MIDDLE = ROW_HEIGHT / 2;
const MARGIN = { top: 4, bottom: 20, left: 84 };
const FIGURE_WIDTH = 64;
const CHANGE_WIDTH = 60;
const PIXELS_PER_TICK = 55;

export type Rows = Selection<SVGGElement, PanelTrace, SVGGElement, unknown>;

export interface ChartSpec {
  id: string;
  title: string;
  caption: string;
  axis: string;
  /** The axis covers these and 0. */
  values: number[];
  /** The figure at the right of a row. */
  figure: (trace: PanelTrace) => string;
  /** For figures that need more than the usual room. */
  figureWidth?: number;
  /** Show how each trace fares against the saved settings. */
  withChanges?: boolean;
  /** For a chart that chooses its rows. They keep this order unless the user asks for one by bonus or reward. */
  traces?: PanelTrace[];
  /** Room above each row, for labels. */
  headroom?: number;
}

export interface Plot {
  x: ScaleLinear<number, number>;
  height: number;
  /** Under the rows. */
  backdrop: Layer;
  overlay: Layer;
  rows: Rows;
}

function sorted(traces: readonly PanelTrace[], order: Order): PanelTrace[] {
  const key = (trace: PanelTrace): number => (order === "run" ? -trace.index : (trace[order] ?? -Number.MAX_VALUE));
  // An edit stays under its original.
  const original = ({ index }: PanelTrace): PanelTrace => traces.find((trace) => trace.index === index)!;
  return traces.toSorted((a, b) => key(original(b)) - key(original(a)));
}

function rowLabel({ right, reward }: PanelTrace): string {
  return `${right === null ? "" : right ? "✓ " : "✗ "}${reward === null ? "" : `r=${compact(reward)}`}`;
}

/** What several charts share: a row for each trace that opens it, a label at each end, and an axis. */
export function drawRowChart(context: PageContext, spec: ChartSpec): Plot {
  const { width, model, state, send } = context;
  const { headroom = 0 } = spec;
  const traces = spec.traces && state.order === "run" ? spec.traces : sorted(spec.traces ?? model.traces, state.order);
  const height = traces.length * (ROW_HEIGHT + headroom);
  const [low, high] = [Math.min(0, ...spec.values), Math.max(0, ...spec.values)];
  const showsChanges = spec.withChanges && model.traces.some(({ change }) => change);
  const plotEnd = width - (spec.figureWidth ?? FIGURE_WIDTH) - (showsChanges ? CHANGE_WIDTH : 0);
  const x = scaleLinear(low === high ? [0, 1] : [low, high], [MARGIN.left, plotEnd]).nice();
  const plot = chart(context, section(context, spec.id, spec.title, spec.caption), MARGIN.top + height + MARGIN.bottom)
    .append("g")
    .attr("transform", `translate(0, ${MARGIN.top})`);
  const backdrop = plot.append("g");
  const ticks = Math.max(2, (plotEnd - MARGIN.left) / PIXELS_PER_TICK);
  plot
    .append("g")
    .attr("class", "axis")
    .attr("transform", `translate(0, ${height})`)
    .call(axisBottom(x).ticks(ticks).tickSize(3));
  axisLabel(plot, spec.axis, width - 26, height + 13);

  const rows = plot
    .append("g")
    .selectAll<SVGGElement, PanelTrace>("g")
    .data(traces)
    .join("g")
    .attr("id", ({ number, isEdit }) => `${spec.id}-${isEdit ? "edit" : number}`)
    .attr("class", "row")
    .classed("selected", ({ index, isEdit }) => index === model.address.trace && !isEdit)
    .classed("edit", ({ isEdit }) => isEdit === true)
    .attr("transform", (_, row) => `translate(0, ${row * (ROW_HEIGHT + headroom) + headroom})`)
    .attr("role", "button")
    .call(actOn, ({ index }: PanelTrace) => send({ type: "openTrace", trace: index }));
  rows.append("title").text(({ tooltip }) => tooltip);
  rows
    .append("rect")
    .attr("class", "target")
    .attr("x", 0.5)
    .attr("width", width - 1)
    .attr("y", -headroom)
    .attr("height", ROW_HEIGHT + headroom);
  const addText = (className: string, at: number, text: (trace: PanelTrace) => string): void =>
    void rows.append("text").attr("class", className).attr("x", at).attr("y", MIDDLE).text(text);
  addText("number", 3, ({ number, isEdit }) => (isEdit ? "edit" : `#${number}`));
  addText("reward", 30, rowLabel);
  if (showsChanges) addText("change", plotEnd + 6, ({ change }) => change);
  addText("figure", width - 3, spec.figure);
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
