import { select } from "d3-selection";
import { TINT_LEVELS } from "../../src/features/trace/palette";
import type { Pages } from "../../src/features/inspector/protocol";
import type { PageContext } from "../page";
import { drawRowChart } from "./row-chart";
import { drawUChart } from "./u-chart";

function drawStrips(context: PageContext, { strips, cellTokens }: Pages["tokens"]): void {
  const { x, rows } = drawRowChart(context, {
    id: "strips",
    title: "The group at a glance",
    caption: `Each row is a trace. A stronger colour is higher novelty${cellTokens > 1 ? `, as a mean over ${cellTokens} tokens` : ""}, and kept tokens are underlined.`,
    axis: "tokens",
    values: strips.map(({ length }) => length),
    figure: ({ number, bonus }) => (bonus === null ? "unscored" : String(strips[number - 1]!.length)),
  });
  rows.each(function ({ number }) {
    const { length, levels, kept } = strips[number - 1]!;
    levels.forEach((level, cell) => {
      const [left, right] = [x(cell * cellTokens), x(Math.min(length, (cell + 1) * cellTokens))];
      const add = (className: string, y: number, height: number, opacity: number): void =>
        void select(this)
          .append("rect")
          .attr("class", className)
          .attr("x", left)
          .attr("width", right - left)
          .attr("y", y)
          .attr("height", height)
          .attr("opacity", opacity);
      if (level !== null) add("bar cell", 2, 10, (level + 0.5) / (TINT_LEVELS - 0.5));
      if (kept[cell]) add("kept-run cell", 13, 2, 1);
    });
  });
}

export function drawTokensPage(context: PageContext, page: Pages["tokens"]): void {
  if (page.counts.length > 0) drawUChart(context, page);
  else context.parent.append("p").attr("class", "caution").text("This trace has no scored tokens.");
  drawStrips(context, page);
}
