import { scaleLinear } from "d3-scale";
import { compact, decimal } from "../../src/common/text";
import { known } from "../../src/method/statistics";
import type { Pages } from "../../src/features/inspector/protocol";
import { section, type PageContext } from "../page";
import { xyChart } from "../xy-chart";

const HEIGHT = 180;
const SHAPES = {
  right: "M-3.5,0a3.5,3.5 0 1 0 7,0a3.5,3.5 0 1 0 -7,0",
  wrong: "M-3,-3l6,6m0,-6l-6,6",
  unknown: "M-3,-3h6v6h-6z",
};
/** Vermilion and sky blue, which colour-blind readers tell apart; the shapes say it again. */
const [LOW, HIGH, NO_REWARD] = ["#d55e00", "#2a93d5", "#8c8c8c"];

/** The table's rows reach the same traces from the keyboard. */
export function drawScatter(context: PageContext, { points, pointStride }: Pages["table"]): void {
  const { model, send } = context;
  const rewards = known(points.map(({ reward }) => reward));
  const [lowest, highest] = [Math.min(0, ...rewards), Math.max(1, ...rewards)];
  const key =
    rewards.length > 0
      ? `○ is right and × is wrong. The colour is the reward, from ${compact(lowest)} (red) to ${compact(highest)} (blue).`
      : "These traces have no rewards.";
  const box = section(
    context,
    "scatter",
    "Bonus against length",
    `${key}${pointStride > 1 ? ` One trace in ${pointStride} is drawn.` : ""}`,
  );
  const x = scaleLinear([0, Math.max(1, ...points.map(({ length }) => length))], [0, 1]).nice();
  const y = scaleLinear([0, Math.max(0, ...points.map(({ bonus }) => bonus)) || 1], [0, 1]).nice();
  const colour = scaleLinear([lowest, highest], [LOW, HIGH]);
  const plot = xyChart(context, box, HEIGHT, { scale: x, label: "length in tokens" }, { scale: y, label: "bonus" });
  plot
    .selectAll(".point")
    .data(points)
    .join("path")
    .attr("id", ({ trace }) => `point-${trace}`)
    .attr("class", "point acts")
    .classed("selected", ({ trace }) => trace === model.address.trace)
    .attr("transform", ({ length, bonus }) => `translate(${x(length)}, ${y(bonus)})`)
    .attr("d", ({ right }) => SHAPES[right === null ? "unknown" : right ? "right" : "wrong"])
    .attr("stroke", ({ reward }) => (reward === null ? NO_REWARD : colour(reward)))
    .on("click", (_, { trace }) => send({ type: "openTrace", trace }))
    .append("title")
    .text(
      ({ label, length, bonus, reward }) =>
        `${label}\nreward ${compact(reward)} · bonus ${decimal(bonus)} · ${length} tokens`,
    );
}
