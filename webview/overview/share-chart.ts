import { scaleLinear } from "d3-scale";
import { percent } from "../../src/common/text";
import type { Shares } from "../../src/features/overview/prompt-history";
import { actOn, type Box } from "../page";
import { xyChart } from "../xy-chart";
import type { BoardCanvas } from "../boards/canvas";

export interface Series {
  name: string;
  /** A class that sets its colour. */
  colour: string;
  shares: Shares;
}

export function drawKey(box: Box, series: readonly Omit<Series, "shares">[]): void {
  const entries = box.append("p").attr("class", "key").selectAll("span").data(series).join("span");
  entries
    .append("span")
    .attr("class", ({ colour }) => `swatch ${colour}`)
    .text("■ ");
  entries.append("span").text(({ name }) => name);
}

/** A stacked bar for each step, with the first series at the bottom. Each part opens a trace. */
export function drawShares(
  canvas: BoardCanvas,
  box: Box,
  steps: readonly (number | null)[],
  series: readonly Series[],
  onset: number | null = null,
): void {
  const [x, y] = [scaleLinear([-0.5, steps.length - 0.5], [0, 1]), scaleLinear([0, 1], [0, 1])];
  const stride = Math.ceil((steps.length * 45) / canvas.width);
  const ticks = [...steps.keys()].filter((at) => at % stride === 0);
  const axis = {
    scale: x,
    label: steps.length > 1 ? "step" : "",
    ticks,
    format: (at: number) => String(steps[at] ?? ""),
  };
  const plot = xyChart(canvas, box, 150, axis, { scale: y, label: "", ticks: [0, 0.5, 1], format: percent });
  const width = Math.min(60, (x(1) - x(0)) * (steps.length > 60 ? 1 : 0.88));
  const parts = steps.flatMap((step, at) => {
    let top = 0;
    return series.flatMap(({ name, colour, shares }) =>
      shares[at] ? { ...shares[at], name, colour, step, at, top: (top += shares[at].share) } : [],
    );
  });
  plot
    .selectAll(".part")
    .data(parts)
    .join("rect")
    .attr("class", ({ colour }) => `part ${colour}`)
    .attr("x", ({ at }) => x(at) - width / 2)
    .attr("width", width)
    .attr("y", ({ top }) => y(top))
    .attr("height", ({ share }) => y(0) - y(share))
    .call(actOn, ({ trace }: (typeof parts)[number]) => canvas.send({ type: "openTrace", trace }))
    .attr("tabindex", null)
    .append("title")
    .text(({ name, step, share }) => `${step === null ? "" : `Step ${step}, `}${name}: ${percent(share)}`);
  const at = onset === null ? -1 : steps.findIndex((step) => step !== null && step >= onset);
  if (at >= 0)
    plot
      .append("path")
      .attr("class", "threshold")
      .attr("d", `M${x(at - 0.5)},${y(1) - 6}V${y(0)}`);
}
