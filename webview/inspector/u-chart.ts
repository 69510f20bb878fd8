import { axisBottom, axisLeft } from "d3-axis";
import { scaleLinear, type ScaleLinear } from "d3-scale";
import { pointer } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import { compact } from "../../src/common/text";
import type { TokenRange } from "../../src/method/filters";
import { DECISION_COLOURS } from "../../src/features/trace/palette";
import type { Pages } from "../../src/features/inspector/protocol";
import { button } from "../controls";
import { axisLabel, chart, place, section, type Layer, type PageContext } from "../page";

const MARGIN = { top: 16, right: 10, bottom: 40, left: 44 };
const HEIGHT = 200;
const BASELINE = HEIGHT - MARGIN.bottom;
const FEWEST_TOKENS_IN_VIEW = 10;

type Scale = ScaleLinear<number, number>;

/** The zoom outlives a redraw, for as long as the trace stays. It is kept in tokens, since the width may change. */
let zoomed = { trace: "", scale: 1, firstToken: 0 };

/** A bar for each token, or for each pixel the highest of its tokens. */
function barsPath(counts: readonly (number | null)[], ranges: readonly TokenRange[], x: Scale, y: Scale): string {
  const [from, to] = x.domain() as [number, number];
  const stride = Math.max(1, Math.floor(x.invert(MARGIN.left + 1) - from));
  let path = "";
  for (const { start, end } of ranges) {
    for (let first = Math.max(start, Math.floor(from)); first < Math.min(end, to); first += stride) {
      const last = Math.min(first + stride, end);
      const highest = Math.max(0, ...counts.slice(first, last).map((u) => u ?? 0));
      const [left, right] = [x(Math.max(first, from)), x(Math.min(last, to))];
      path += `M${left},${BASELINE}V${y(highest)}H${right - (right - left > 4 ? 1 : 0)}V${BASELINE}Z`;
    }
  }
  return path;
}

function drawMarks(layer: Layer, page: Pages["tokens"], x: Scale, y: Scale): void {
  const [from, to] = x.domain() as [number, number];
  const inView = <Range extends TokenRange>(ranges: Range[]): Range[] =>
    ranges.filter(({ start, end }) => end > from && start < to);
  const left = ({ start }: TokenRange): number => x(Math.max(start, from));
  const width = (range: TokenRange): number => Math.max(1, x(Math.min(range.end, to)) - left(range));
  layer.selectChildren().remove();
  const regions = layer.selectAll(".region").data(inView(page.noise)).join("g").attr("class", "region");
  regions
    .append("rect")
    .attr("x", left)
    .attr("width", width)
    .attr("y", 2)
    .attr("height", BASELINE - 2)
    .attr("fill", ({ kind }) => `rgba(${DECISION_COLOURS[kind]}, 0.25)`);
  regions
    .filter((region) => width(region) > 28)
    .append("text")
    .attr("x", (region) => left(region) + 2)
    .attr("y", 12)
    .text(({ kind }) => (kind === "repetition" ? "loop" : kind));
  layer
    .append("path")
    .attr("class", "bar below")
    .attr("d", barsPath(page.counts, [{ start: 0, end: page.counts.length }], x, y));
  layer
    .append("path")
    .attr("class", "bar")
    .attr("d", barsPath(page.counts, inView(page.kept), x, y));
  layer
    .selectAll(".kept-run")
    .data(inView(page.kept))
    .join("rect")
    .attr("class", "kept-run")
    .attr("x", left)
    .attr("width", width)
    .attr("y", BASELINE + 2)
    .attr("height", 4);
  // Tokens are numbered from 1, each in the middle of its bar.
  const numbers = scaleLinear([from + 0.5, to + 0.5], x.range());
  const ticks = numbers.ticks(x.range()[1]! / 70).filter(Number.isInteger);
  layer
    .append("g")
    .attr("class", "axis")
    .attr("transform", `translate(0, ${BASELINE + 8})`)
    .call(axisBottom(numbers).tickValues(ticks).tickFormat(String).tickSize(3));
}

/** u along the open trace. It zooms, and it follows and moves the editor's cursor. */
export function drawUChart(context: PageContext, page: Pages["tokens"]): void {
  const { width, model, send } = context;
  const { counts, threshold } = page;
  const dashes = threshold === null ? "" : `The top tokens reach the dashed line, at ${compact(threshold)}. `;
  const box = section(
    context,
    "u-chart",
    "Novelty along the trace",
    `${dashes}Kept tokens are orange, and noise is shaded. Scroll to zoom, and click or use the arrow keys to choose a token.`,
  );
  const svg = chart(context, box, HEIGHT).attr("id", "u-plot").attr("tabindex", 0).classed("acts", true);
  const right = width - MARGIN.right;
  const whole = scaleLinear([0, counts.length], [MARGIN.left, right]);
  const y = scaleLinear(
    [0, counts.reduce<number>((most, u) => Math.max(most, u ?? 0), 0) || 1],
    [BASELINE, MARGIN.top],
  ).nice();
  const [marks, fixed] = [svg.append("g"), svg.append("g")];
  fixed
    .append("g")
    .attr("class", "axis")
    .attr("transform", `translate(${MARGIN.left - 2}, 0)`)
    .call(axisLeft(y).ticks(4).tickSize(3));
  axisLabel(fixed, "novelty", 9, (MARGIN.top + BASELINE) / 2, true);
  axisLabel(fixed, "token", (MARGIN.left + right) / 2, HEIGHT - 3);
  if (threshold !== null)
    fixed
      .append("path")
      .attr("class", "threshold")
      .attr("d", `M${MARGIN.left},${y(threshold)}H${right}`);
  const cursorLine = fixed.append("path").attr("class", "cursor");
  const controls = box.append<HTMLElement>("div").attr("class", "controls");

  let x = whole;
  let cursor: number | null = null;
  const isInView = (token: number): boolean => x(token + 0.5) >= MARGIN.left && x(token + 0.5) <= right;
  const drawCursor = (): void =>
    void cursorLine.attr("d", cursor !== null && isInView(cursor) ? `M${x(cursor + 0.5)},2V${BASELINE + 8}` : null);

  const trace = JSON.stringify(model.address);
  if (zoomed.trace !== trace) zoomed = { trace, scale: 1, firstToken: 0 };
  const extent: [[number, number], [number, number]] = [
    [MARGIN.left, 0],
    [right, HEIGHT],
  ];
  const zooming = zoom<SVGSVGElement, unknown>()
    .scaleExtent([1, Math.max(1, counts.length / FEWEST_TOKENS_IN_VIEW)])
    .extent(extent)
    .translateExtent(extent)
    .on("zoom", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
      x = transform.rescaleX(whole);
      zoomed = { trace, scale: transform.k, firstToken: x.domain()[0]! };
      drawMarks(marks, page, x, y);
      drawCursor();
    });
  svg.call(zooming).on("dblclick.zoom", null);
  zooming.transform(
    svg,
    zoomIdentity.translate(MARGIN.left - zoomed.scale * whole(zoomed.firstToken), 0).scale(zoomed.scale),
  );

  const zoomBy = (factor: number): void =>
    zooming.scaleBy(svg, factor, cursor !== null && isInView(cursor) ? [x(cursor + 0.5), 0] : undefined);
  place(
    controls,
    button("zoom-in", "+", "Zoom in", () => zoomBy(2)),
    button("zoom-out", "−", "Zoom out", () => zoomBy(0.5)),
  );
  const readout = controls.append("span").attr("id", "readout").attr("class", "caption").attr("aria-live", "polite");

  const moveTo = (token: number): void => {
    const start = Math.min(counts.length - 1, Math.max(0, token));
    send({ type: "openTrace", trace: model.address.trace, range: { start, end: start + 1 } });
  };
  svg.on("click", (event: MouseEvent) => moveTo(Math.floor(x.invert(pointer(event)[0]))));
  svg.on("keydown", (event: KeyboardEvent) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    moveTo(cursor === null ? 0 : cursor + direction);
  });
  // A redraw leaves the view where the user panned it; only a cursor that moves pulls it along.
  let drawn = false;
  context.follow("cursor", (token) => {
    cursor = token;
    if (drawn && token !== null && !isInView(token)) zooming.translateTo(svg, whole(token + 0.5), 0);
    readout.text(token === null ? "" : `Token ${token + 1}: novelty ${compact(counts[token])}`);
    drawCursor();
  });
  drawn = true;
}
