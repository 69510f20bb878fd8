import type { BaseType, Selection } from "d3-selection";
import type { ExportChart, FromPanel, Live, PanelModel, View } from "../src/features/inspector/protocol";
import { termsIn } from "../src/common/terms";
import { standaloneSvg } from "./export-svg";

export type Box = Selection<HTMLElement, unknown, null, undefined>;
export type Svg = Selection<SVGSVGElement, unknown, null, undefined>;
export type Layer = Selection<SVGGElement, unknown, null, undefined>;

export type Order = "run" | "bonus" | "reward";

/** What the panel keeps for itself. */
export interface PanelState extends View {
  order: Order;
  whatIfOpen: boolean;
  /** The run that the table's filter was chosen in. */
  run?: string;
}

/** Where sections and charts are drawn. */
export interface Canvas {
  parent: Box;
  width: number;
  send: (message: ExportChart) => void;
}

/** What a page of the inspector is drawn with. */
export interface PageContext extends Canvas {
  model: PanelModel;
  state: PanelState;
  /** False in a report, which has no model to run and no settings to save. */
  inEditor: boolean;
  send: (message: FromPanel) => void;
  update: (change: Partial<PanelState>) => void;
  /** Calls back now, and whenever the value changes. */
  follow: <Key extends keyof Live>(key: Key, listener: (value: Live[Key]) => void) => void;
}

const NARROWEST = 260;

/** Empties a box and draws it anew, and leaves the focus and the page's scroll position where they were. */
export function keepingFocus(box: Box, draw: (width: number) => void): void {
  const focused = document.hasFocus() ? document.activeElement?.id : undefined;
  const width = Math.max(NARROWEST, box.node()!.clientWidth);
  // An emptied page would be short for a moment, and the browser would scroll up.
  box.style("min-height", `${box.node()!.offsetHeight}px`).selectChildren().remove();
  draw(width);
  box.style("min-height", null);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

export function place(parent: Box, ...elements: HTMLElement[]): void {
  parent.node()!.append(...elements);
}

/** A sentence of ours, in which the first use of each term explains itself on hover. */
export function writeExplained<Element extends HTMLElement>(
  parent: Selection<Element, unknown, null, undefined>,
  text: string,
): void {
  let written = 0;
  const terms = termsIn(text).filter(({ term }, at, all) => all.findIndex((one) => one.term === term) === at);
  for (const { start, end, meaning } of terms) {
    parent.node()!.append(text.slice(written, start));
    parent
      .append("abbr")
      .attr("title", meaning)
      .text(text.slice(start, (written = end)));
  }
  parent.node()!.append(text.slice(written));
}

/** A button that looks like a link. */
export function link(parent: Box, id: string, text: string, meaning: string, onClick: () => void): void {
  parent.append("button").attr("id", id).attr("class", "link").attr("title", meaning).text(text).on("click", onClick);
}

export function section({ parent }: Canvas, id: string, title: string, caption: string): Box {
  const box = parent.append<HTMLElement>("section").attr("id", id);
  writeExplained(box.append("header").append("h2"), title);
  if (caption) writeExplained(box.append("p").attr("class", "caption"), caption);
  return box;
}

/** A chart in a section, with a link that saves it. */
export function chart(context: Canvas, box: Box, height: number): Svg {
  const [name, title] = [box.attr("id"), box.select("h2").text()];
  const caption = box.select<HTMLElement>(".caption").node()?.textContent ?? "";
  const svg = box
    .append("svg")
    .attr("width", context.width)
    .attr("height", height)
    .attr("role", "group")
    .attr("aria-label", title);
  link(box.select("header"), `${name}-svg`, "SVG", "Save this chart as SVG", () =>
    context.send({ type: "exportChart", name, svg: standaloneSvg(svg.node()!, title, caption) }),
  );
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

/** A column's heading, alone or with what a hover says of it. */
export type Heading = string | [text: string, meaning: string];

export const explained = (headings: readonly string[], meanings: readonly string[]): Heading[] =>
  headings.map((text, at) => (meanings[at] ? [text, meanings[at]] : text));

export function table<Row>(
  box: Box,
  headings: readonly Heading[],
  rows: readonly Row[],
  cells: (row: Row) => string[],
): TableRows<Row> {
  const element = box.append("div").attr("class", "scrolls").append("table");
  if (headings.length > 0)
    element
      .append("thead")
      .append("tr")
      .selectAll("th")
      .data(headings)
      .join("th")
      .attr("scope", "col")
      .attr("title", (one) => (typeof one === "string" ? (termsIn(one)[0]?.meaning ?? null) : one[1]))
      .text((one) => (typeof one === "string" ? one : one[0]));
  const lines = element.append("tbody").selectAll<HTMLTableRowElement, Row>("tr").data(rows).join("tr");
  lines
    .attr("id", (_, index) => `${box.attr("id")}-${index + 1}`)
    .selectAll("td")
    .data(cells)
    .join("td")
    .text(String);
  return lines;
}
