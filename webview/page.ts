import type { BaseType, Selection } from "d3-selection";
import type { FromPanel, PanelModel, View } from "../src/views/panel/protocol";
import { standaloneSvg } from "./export-svg";

export type Box = Selection<HTMLElement, unknown, null, undefined>;
export type Svg = Selection<SVGSVGElement, unknown, null, undefined>;
export type Layer = Selection<SVGGElement, unknown, null, undefined>;

export type Order = "run" | "bonus" | "reward";

/** What the panel keeps for itself. */
export interface PanelState extends View {
  order: Order;
  whatIfOpen: boolean;
}

/** What a page is drawn with. */
export interface PageContext {
  parent: Box;
  width: number;
  model: PanelModel;
  state: PanelState;
  /** False in a report, which has no model to run and no settings to save. */
  inEditor: boolean;
  send: (message: FromPanel) => void;
  update: (change: Partial<PanelState>) => void;
  /** Calls back now, and whenever the editor's cursor moves to another token. */
  followCursor: (listener: (token: number | null) => void) => void;
}

export function place(parent: Box, ...elements: HTMLElement[]): void {
  parent.node()!.append(...elements);
}

export function section({ parent }: PageContext, id: string, title: string, caption: string): Box {
  const box = parent.append<HTMLElement>("section").attr("id", id);
  box.append("header").append("h2").text(title);
  if (caption) box.append("p").attr("class", "caption").text(caption);
  return box;
}

/** A chart in a section, with a link that saves it. */
export function chart(context: PageContext, box: Box, height: number): Svg {
  const [name, title, caption] = [box.attr("id"), box.select("h2").text(), box.select(".caption").text()];
  const svg = box
    .append("svg")
    .attr("width", context.width)
    .attr("height", height)
    .attr("role", "group")
    .attr("aria-label", title);
  box
    .select("header")
    .append("button")
    .attr("id", `${name}-svg`)
    .attr("class", "link")
    .attr("title", "Save this chart as SVG")
    .text("SVG")
    .on("click", () => context.send({ type: "exportChart", name, svg: standaloneSvg(svg.node()!, title, caption) }));
  return svg;
}

export function axisLabel(layer: Layer, text: string, x: number, y: number, rotated = false): void {
  layer
    .append("text")
    .attr("class", "axis-label")
    .attr("transform", `translate(${x}, ${y})${rotated ? " rotate(-90)" : ""}`)
    .text(text);
}

/** Makes elements act on a click, on Enter and on Space. */
export function actOn<Element extends BaseType, Datum, Parent extends BaseType>(
  selection: Selection<Element, Datum, Parent, unknown>,
  act: (datum: Datum) => void,
): void {
  selection
    .classed("acts", true)
    .attr("tabindex", 0)
    .on("click", (_, datum) => act(datum))
    .on("keydown", (event: Event, datum) => {
      if (!["Enter", " "].includes((event as KeyboardEvent).key)) return;
      event.preventDefault();
      act(datum);
    });
}

export type TableRows<Row> = Selection<HTMLTableRowElement, Row, HTMLTableSectionElement, unknown>;

export function table<Row>(
  box: Box,
  headings: readonly string[],
  rows: readonly Row[],
  cells: (row: Row) => string[],
): TableRows<Row> {
  const element = box.append("div").attr("class", "scrolls").append("table");
  if (headings.length > 0)
    element.append("thead").append("tr").selectAll("th").data(headings).join("th").attr("scope", "col").text(String);
  const lines = element.append("tbody").selectAll<HTMLTableRowElement, Row>("tr").data(rows).join("tr");
  lines
    .attr("id", (_, index) => `${box.attr("id")}-${index + 1}`)
    .selectAll("td")
    .data(cells)
    .join("td")
    .text(String);
  return lines;
}
