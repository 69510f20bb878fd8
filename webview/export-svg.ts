import { create, select } from "d3-selection";

const PAINT = [
  ...["fill", "stroke", "stroke-width", "stroke-dasharray", "opacity"],
  ...["font-family", "font-size", "font-weight", "text-anchor", "dominant-baseline"],
];
const [MARGIN, LINE_HEIGHT, CHARACTER_WIDTH] = [10, 16, 6.5];

/** Outside the panel there is no style sheet, so each element takes its paint with it. */
function paintedCopy(chart: SVGSVGElement): SVGSVGElement {
  const copy = chart.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll("*");
  chart.querySelectorAll("*").forEach((original, index) => {
    const style = getComputedStyle(original);
    for (const property of PAINT) copies[index]!.setAttribute(property, style.getPropertyValue(property));
  });
  // Tooltips and click targets do nothing in a file, and tooltips quote the traces.
  for (const extra of copy.querySelectorAll("title, .target")) extra.remove();
  return copy;
}

/** A variable may hold light-dark(), which only the page can resolve. */
function backgroundOf(chart: SVGSVGElement): string {
  const probe = select(chart).append("rect").style("fill", "var(--vscode-editor-background)");
  const { fill } = getComputedStyle(probe.node()!);
  probe.remove();
  return fill;
}

/** The chart with its title, caption and background, as a file of its own. */
export function standaloneSvg(chart: SVGSVGElement, title: string, caption: string): string {
  const [width, height] = [chart.width.baseVal.value, chart.height.baseVal.value];
  const lines = [
    title,
    ...(caption.match(new RegExp(`\\S.{0,${Math.floor(width / CHARACTER_WIDTH)}}(?=\\s|$)`, "g")) ?? []),
  ];
  const top = MARGIN + lines.length * LINE_HEIGHT;
  const page = getComputedStyle(document.body);
  const svg = create("svg")
    .attr("width", width + 2 * MARGIN)
    .attr("height", top + height + MARGIN);
  svg.append("rect").attr("width", "100%").attr("height", "100%").attr("fill", backgroundOf(chart));
  svg
    .selectAll("text")
    .data(lines)
    .join("text")
    .attr("x", MARGIN)
    .attr("y", (_, line) => (line + 1) * LINE_HEIGHT)
    .attr("fill", page.color)
    .attr("font-family", page.fontFamily)
    .attr("font-size", 12)
    .attr("font-weight", (_, line) => (line === 0 ? "bold" : "normal"))
    .text(String);
  svg
    .append("g")
    .attr("transform", `translate(${MARGIN}, ${top})`)
    .node()!
    .append(...paintedCopy(chart).childNodes);
  // XML forbids most control characters, even escaped.
  return new XMLSerializer().serializeToString(svg.node()!).replace(/\p{Cc}/gu, " ");
}
