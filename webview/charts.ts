import { compact, decimal } from "../src/common/text";
import { known } from "../src/merci/statistics";
import type { PanelGroup, PanelTrace } from "../src/views/panel-protocol";
import { drawBars, drawRowChart, drawRule, MIDDLE, ROW_HEIGHT, type Frame } from "./row-chart";

/** The same in every chart, so that their plots line up. */
const FIGURE_WIDTH = 92;

function drawBonuses(frame: Frame, { mean, sigma }: NonNullable<PanelGroup["bonusSpread"]>): void {
  const [low, high] = [Math.max(0, mean - sigma), mean + sigma];
  const plot = drawRowChart(frame, {
    id: "bonus",
    title: "Bonus B",
    caption: `Line: the mean, μ = ${decimal(mean)}. Band: ± σ = ${decimal(sigma)}.`,
    values: [high, ...known(frame.traces.map(({ bonus }) => bonus))],
    figure: ({ bonus }) => (bonus === null ? "unscored" : decimal(bonus)),
    figureWidth: FIGURE_WIDTH,
  });
  const { x, height, backdrop } = plot;
  backdrop
    .append("rect")
    .attr("class", "band")
    .attr("x", x(low))
    .attr("width", x(high) - x(low))
    .attr("height", height);
  drawRule(plot, plot.overlay, mean, "mean");
  drawBars(plot, ({ bonus }) => bonus).classed("below", ({ exploration }) => exploration === 0);
}

function drawExploration(frame: Frame): void {
  const plot = drawRowChart(frame, {
    id: "exploration",
    title: "Exploration advantage",
    caption: "(B − μ) / σ, or 0 at and below the mean.",
    values: known(frame.traces.map(({ exploration }) => exploration)),
    figure: ({ exploration }) => decimal(exploration),
    figureWidth: FIGURE_WIDTH,
  });
  drawBars(plot, ({ exploration }) => exploration);
}

function beforeAndAfter({ advantage, shaping }: PanelTrace): string {
  if (advantage === null) return "no reward";
  return shaping && shaping.shaped !== advantage
    ? `${decimal(advantage, 2)} → ${decimal(shaping.shaped, 2)}`
    : decimal(advantage, 2);
}

function drawShaping(frame: Frame, { gamma, alpha }: PanelGroup): void {
  const plot = drawRowChart(frame, {
    id: "shaping",
    title: "Advantage, before ○ and after ● shaping",
    caption:
      `Adds ${compact(gamma)} × exploration, up to the clip ┃ at ${compact(100 * alpha)}% of the advantage's size. ` +
      "Dashes to × are what was clipped off.",
    values: known(frame.traces.flatMap(({ advantage, shaping }) => [advantage, shaping?.ceiling, shaping?.unclipped])),
    figure: beforeAndAfter,
    figureWidth: FIGURE_WIDTH,
  });
  const { x, rows } = plot;
  drawRule(plot, plot.backdrop, 0, "zero");
  const shaped = rows.filter(({ shaping }) => shaping !== null);
  shaped
    .append("path")
    .attr("class", "gain")
    .attr("d", ({ advantage, shaping }) => `M${x(advantage!)},${MIDDLE}H${x(shaping!.shaped)}`);
  const clipped = shaped.filter(({ shaping }) => shaping!.clipped).classed("clipped", true);
  clipped
    .append("path")
    .attr("class", "cut")
    .attr("d", ({ shaping }) => `M${x(shaping!.ceiling)},${MIDDLE}H${x(shaping!.unclipped)}`);
  clipped
    .append("path")
    .attr("class", "cross")
    .attr("d", ({ shaping }) => `M${x(shaping!.unclipped) - 3},${MIDDLE - 3}l6,6m0,-6l-6,6`);
  shaped
    .append("path")
    .attr("class", "clip")
    .attr("d", ({ shaping }) => `M${x(shaping!.ceiling)},2V${ROW_HEIGHT - 2}`);
  const addDot = (className: string, radius: number, value: (trace: PanelTrace) => number | null | undefined): void =>
    void rows
      .filter((trace) => value(trace) != null)
      .append("circle")
      .attr("class", className)
      .attr("cx", (trace) => x(value(trace)!))
      .attr("cy", MIDDLE)
      .attr("r", radius);
  addDot("before", 5, ({ advantage }) => advantage);
  addDot("after", 3.5, ({ shaping }) => shaping?.shaped);
}

/** A chart with nothing to show is left out; the group's notes say why. */
export function drawCharts(frame: Frame, group: PanelGroup): void {
  if (group.bonusSpread) {
    drawBonuses(frame, group.bonusSpread);
    drawExploration(frame);
  }
  if (group.traces.some(({ advantage }) => advantage !== null)) drawShaping(frame, group);
}
