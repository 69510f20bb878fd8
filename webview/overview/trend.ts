import { mean } from "d3-array";
import { line } from "d3-shape";
import type { Layer } from "../page";

/** Draws a curve. With a `reach`, it is faint, under the mean of each point and that many on either side. */
export function drawTrend(plot: Layer, points: readonly [number, number][], reach: number): void {
  plot
    .append("path")
    .attr("class", reach > 0 ? "curve faint" : "curve")
    .attr("d", line()(points));
  if (reach === 0) return;
  const smooth = points.map(([x], at): [number, number] => [
    x,
    mean(points.slice(Math.max(0, at - reach), at + reach + 1), ([, y]) => y)!,
  ]);
  plot.append("path").attr("class", "curve").attr("d", line()(smooth));
}
