import { range } from "d3-array";
import { counted, excerpt } from "../../src/common/text";
import {
  HEAT_MEASURES,
  HEAT_ORDERS,
  HEAT_ROWS,
  type HeatMap,
  type HeatQuery,
  type HeatRow,
  type HeatShade,
} from "../../src/features/overview/heat-map";
import { button, dropdown, entryField } from "../controls";
import { actOn, chart, place, section, type Box, type Layer } from "../page";
import type { BoardCanvas } from "../boards/canvas";

const [ROW, AXIS, STRIP, CHARACTER] = [19, 16, 70, 6.7];
const WIDEST_CELL = 60;
/** Narrower than this, a row's status goes into its tooltip, and the strip is left out. */
const ROOMY = 640;

/** Squared, so that a collapse stands out from the agreement that any group has. */
const opacityOf = ({ level }: HeatShade): number => 0.1 + 0.9 * level ** 2;

function drawControls(
  { send }: BoardCanvas,
  box: Box,
  { measures, measure, offset, total }: HeatMap,
  { order, search }: HeatQuery,
): void {
  const ask = (change: Partial<HeatQuery>): void => send({ type: "view", change: { offset: 0, ...change } });
  const colours = measures.map((value) => ({ value, text: HEAT_MEASURES[value].name }));
  const orders = Object.entries(HEAT_ORDERS).map(([value, [text]]) => ({ value, text }));
  const controls = box.append<HTMLElement>("div").attr("class", "controls");
  place(
    controls,
    dropdown("heat-measure", "What the cells show", colours, measure, (value) =>
      ask({ measure: value as HeatQuery["measure"], offset }),
    ),
    dropdown("heat-order", "The order of the prompts", orders, order, (value) =>
      ask({ order: value as HeatQuery["order"] }),
    ),
    entryField("heat-search", "Search prompts", search, (text) => ask({ search: text })),
  );
  const last = Math.min(total, offset + HEAT_ROWS);
  if (total > HEAT_ROWS) {
    place(
      controls,
      button("prompts-before", "‹", "Earlier prompts", () => ask({ offset: offset - HEAT_ROWS }), offset > 0),
      button("prompts-after", "›", "Later prompts", () => ask({ offset: last }), last < total),
    );
  }
  const extent = total > HEAT_ROWS ? `${(offset + 1).toLocaleString("en")} to ${last.toLocaleString("en")} of ` : "";
  controls
    .append("span")
    .attr("id", "heat-extent")
    .text(total > 0 ? extent + counted(total, "prompt") : "No prompt contains that text.");
}

function drawStrip({ send }: BoardCanvas, layer: Layer, { bands, columns, offset, total }: HeatMap): void {
  const [height, cell] = [(HEAT_ROWS * ROW) / bands.length, STRIP / columns.length];
  layer
    .append("text")
    .attr("class", "axis-label")
    .attr("x", STRIP / 2)
    .attr("y", -5)
    .text("all prompts");
  const current = bands.findLast((band) => band.offset <= offset);
  const drawn = layer
    .selectAll(".heat-band")
    .data(bands)
    .join("g")
    .attr("class", "heat-band")
    .classed("selected", (band) => band === current)
    .attr("transform", (_, at) => `translate(0, ${at * height})`)
    .call(actOn, (band: HeatMap["bands"][number]) => send({ type: "view", change: { offset: band.offset } }))
    .attr("tabindex", null);
  drawn
    .append("title")
    .text(
      (band, at) =>
        `The mean of prompts ${band.offset + 1} to ${bands[at + 1]?.offset ?? total}, in this order. Click to list them.`,
    );
  drawn
    .selectAll(".cell")
    .data(({ cells }) => cells)
    .join("rect")
    .attr("class", ({ hue }) => `cell ${hue}`)
    .attr("x", ({ column }) => column * cell)
    .attr("width", cell)
    .attr("height", height)
    .attr("opacity", opacityOf);
  drawn.append("rect").attr("class", "target").attr("width", STRIP).attr("height", height);
}

export function drawHeatMap(canvas: BoardCanvas, heat: HeatMap, query: HeatQuery): void {
  const { columns, rows, bands, measure } = heat;
  const hasOnsets = rows.some(({ status }) => status);
  const caption = `${HEAT_MEASURES[measure].meaning}${hasOnsets ? " A bar marks where a prompt collapsed." : ""} Choose a prompt to follow it, or a cell to read its traces.`;
  const box = section(canvas, "heat-map", columns.length > 1 ? "Prompts by step" : "Prompts", caption);
  drawControls(canvas, box, heat, query);
  if (rows.length === 0) return;

  const isRoomy = canvas.width >= ROOMY;
  const [strip, status] = [isRoomy && bands.length > 0 ? STRIP + 10 : 0, isRoomy && hasOnsets ? 175 : 0];
  const room = canvas.width - strip - status;
  const cell = Math.min(WIDEST_CELL, (0.62 * room) / columns.length);
  const left = room - cell * columns.length;
  const svg = chart(canvas, box, AXIS + (strip ? HEAT_ROWS : rows.length) * ROW);
  const plot = svg.append("g").attr("transform", `translate(0, ${AXIS})`);
  plot
    .selectAll(".axis-label")
    .data(range(0, columns.length, Math.ceil(30 / cell)))
    .join("text")
    .attr("class", "axis-label")
    .attr("x", (column) => left + (column + 0.5) * cell)
    .attr("y", -5)
    .text((column) => columns[column] ?? "");
  if (columns.length > 1)
    plot
      .append("text")
      .attr("class", "axis-label")
      .attr("x", left - 18)
      .attr("y", -5)
      .text("step");
  const lines = plot
    .selectAll(".row")
    .data(rows)
    .join("g")
    .attr("class", "row")
    .attr("transform", (_, at) => `translate(0, ${at * ROW})`);
  const names = lines
    .append("g")
    .attr("class", "name")
    .attr("id", ({ prompt }) => `prompt-${prompt}`)
    .call(actOn, ({ prompt }: HeatRow) => canvas.send({ type: "view", change: { prompt } }));
  names.append("title").text((row) => `${row.label}\n${row.status}`.trimEnd());
  names.append("rect").attr("class", "target").attr("width", left).attr("height", ROW);
  // A box of its own cuts off a label that turns out wider than its letters were reckoned.
  names
    .append("svg")
    .attr("class", "clips")
    .attr("overflow", "hidden")
    .attr("width", left - 4)
    .attr("height", ROW)
    .append("text")
    .attr("y", ROW / 2)
    .text(({ label }) => excerpt(label, Math.floor(left / CHARACTER)));
  lines
    .selectAll(".cell")
    .data(({ cells }) => cells)
    .join("rect")
    .attr("class", ({ hue }) => `cell ${hue}`)
    .attr("x", ({ column }) => left + column * cell)
    .attr("width", cell - 1)
    .attr("height", ROW - 1)
    .attr("opacity", opacityOf)
    .call(actOn, ({ trace }: HeatRow["cells"][number]) => canvas.send({ type: "openTrace", trace }))
    // The prompt's page does the same from the keyboard, without a stop at every cell.
    .attr("tabindex", null)
    .append("title")
    .text(({ title }) => title);
  const collapsed = lines.filter(({ onset }) => onset !== null);
  collapsed
    .append("path")
    .attr("class", "onset")
    .attr("d", ({ onset }) => `M${left + onset! * cell - 0.5},0v${ROW - 1}`);
  if (status) {
    collapsed
      .append("svg")
      .attr("class", "clips")
      .attr("overflow", "hidden")
      .attr("x", room + 6)
      .attr("width", status - 6)
      .attr("height", ROW)
      .append("text")
      .attr("class", "status")
      .attr("y", ROW / 2)
      .text((row) => row.status);
  }
  if (strip) drawStrip(canvas, plot.append("g").attr("transform", `translate(${canvas.width - STRIP}, 0)`), heat);
}
