import { extent } from "d3-array";
import { scaleLinear, scaleLog, type ScaleContinuousNumeric } from "d3-scale";
import type { Selection } from "d3-selection";
import { line } from "d3-shape";
import { compact, decimal } from "../../src/common/text";
import type { Comparison, Curve } from "../../src/features/compare/comparison";
import { passKey } from "../../src/features/overview/group-figures";
import { both, type Both } from "../../src/features/compare/pairing";
import { actOn, section, type Layer } from "../page";
import { xyChart } from "../xy-chart";
import type { BoardCanvas } from "../boards/canvas";

export const SIGNS: Both<string> = ["●", "■"];
const keyTo = (labels: Both<string>): string => `${SIGNS[0]} ${labels[0]}, ${SIGNS[1]} ${labels[1]}.`;
const MARKS: Both<string> = ["M-3,0a3,3 0 1 0 6,0a3,3 0 1 0 -6,0", "M-2.7,-2.7h5.4v5.4h-5.4z"];
const BOX_ROW = 24;

type Scale = ScaleContinuousNumeric<number, number>;

interface Point {
  side: 0 | 1;
  at: number;
  value: number;
}

function drawLines(
  plot: Layer,
  points: Both<Point[]>,
  x: Scale,
  y: Scale,
): Selection<SVGPathElement, Point, SVGGElement, unknown> {
  const path = line<Point>(
    ({ at }) => x(at),
    ({ value }) => y(value),
  );
  points.forEach((own, side) => plot.append("path").attr("class", `curve side-${side}`).attr("d", path(own)));
  // Marks shrink where they would run together.
  const size = Math.max(0.4, Math.min(1, 30 / Math.max(...points.map(({ length }) => length))));
  return plot
    .selectAll<SVGPathElement, Point>(".mark")
    .data(points.flat())
    .join("path")
    .attr("class", ({ side }) => `mark side-${side}`)
    .attr("d", ({ side }) => MARKS[side])
    .attr("transform", ({ at, value }) => `translate(${x(at)}, ${y(value)}) scale(${size})`);
}

export function drawPassCurve(canvas: BoardCanvas, { ks, figures, labels }: Comparison): void {
  if (ks.length < 2) return;
  const box = section(canvas, "pass-at-k", "pass@k", `The chance that one of k answers is right. ${keyTo(labels)}`);
  const [x, y] = [scaleLog([1, ks.at(-1)!], [0, 1]), scaleLinear([0, 1], [0, 1])];
  const plot = xyChart(canvas, box, 170, { scale: x, label: "k", ticks: ks }, { scale: y, label: "pass@k" });
  const valueAt = (k: number, side: 0 | 1): number => figures.find(({ key }) => key === passKey(k))!.values[side]!;
  const points = both((side) => ks.map((at) => ({ side, at, value: valueAt(at, side) })));
  drawLines(plot, points, x, y)
    .append("title")
    .text(({ side, at, value }) => `${labels[side]}: pass@${at} ${decimal(value)}`);
}

export function drawBonusBoxes(canvas: BoardCanvas, { bonuses, oneHead, labels }: Comparison): void {
  const rows = (["right", "wrong"] as const).flatMap((kind) =>
    bonuses.flatMap((spreads, side) => (spreads[kind] ? [{ side, kind, ...spreads[kind] }] : [])),
  );
  if (!oneHead || rows.length === 0) return;
  const caption = `A box holds the middle half of the traces and marks the median. Its line holds 90% of them. ${keyTo(labels)}`;
  const box = section(canvas, "bonus-boxes", "Bonuses of right and wrong traces", caption);
  const x = scaleLinear([0, Math.max(...rows.map(({ quantiles }) => quantiles[4]!)) || 1], [0, 1]).nice();
  const y = scaleLinear([rows.length - 0.5, -0.5], [0, 1]);
  const plot = xyChart(
    canvas,
    box,
    40 + rows.length * BOX_ROW,
    { scale: x, label: "bonus" },
    { scale: y, label: "", ticks: [] },
  );
  const lines = plot
    .selectAll(".row")
    .data(rows)
    .join("g")
    .attr("class", ({ side }) => `row side-${side}`)
    .attr("transform", (_, at) => `translate(0, ${y(at)})`);
  lines
    .append("title")
    .text(({ traces, quantiles }) => `${traces} traces: ${quantiles.map((one) => decimal(one)).join(", ")}`);
  lines
    .append("text")
    .text(({ side, kind }) => `${SIGNS[side]} ${kind === "right" ? "✓" : "✗"}`)
    .attr("x", 14);
  lines
    .append("path")
    .attr("class", "whisker")
    .attr("d", ({ quantiles }) => `M${x(quantiles[0]!)},0H${x(quantiles[4]!)}`);
  lines
    .append("rect")
    .attr("class", "box")
    .attr("x", ({ quantiles }) => x(quantiles[1]!))
    .attr("width", ({ quantiles }) => x(quantiles[3]!) - x(quantiles[1]!))
    .attr("y", -7)
    .attr("height", 14);
  lines
    .append("path")
    .attr("class", "mean")
    .attr("d", ({ quantiles }) => `M${x(quantiles[2]!)},-8v16`);
}

export function drawCurve(canvas: BoardCanvas, curve: Curve, { step, steps, oneHead, labels }: Comparison): void {
  const id = `over-${curve.key.replace(/\W/g, "-")}`;
  const caption =
    curve.needsOneHead && !oneHead ? "The runs have different heads, so compare the shapes and not the levels." : "";
  const box = section(canvas, id, curve.title, caption);
  box.select("h2").text(curve.title).attr("title", curve.meaning);
  const points = both((side) => curve.points[side].map(({ step: at, value }) => ({ side, at, value })));
  const x = scaleLinear(extent(points.flat(), ({ at }) => at) as Both<number>, [0, 1]);
  const [low, high] = extent([0, ...points.flat().map(({ value }) => value)]) as Both<number>;
  const y = scaleLinear(low === high ? [0, 1] : [low, high], [0, 1]).nice();
  const ticks = x.ticks(canvas.width / 70).filter(Number.isInteger);
  const plot = xyChart(canvas, box, 140, { scale: x, label: "step", ticks }, { scale: y, label: "" });
  drawLines(plot, points, x, y)
    .attr("id", ({ side, at }) => `${id}-${side}-${at}`)
    .classed("selected", ({ at }) => at === step)
    .call(actOn, ({ side, at }: Point) =>
      canvas.send({ type: "openStep", step: at, side, narrows: steps.includes(at) }),
    )
    // The list of steps does the same from the keyboard, without a stop at every point.
    .attr("tabindex", null)
    .append("title")
    .text(({ side, at, value }) => `${labels[side]}, step ${at}: ${compact(value)}`);
}

export const curvesCaption = ({ labels }: Comparison): string =>
  `Each run's mean over all its groups at a step. ${keyTo(labels)} Choose a point to open that step.`;
