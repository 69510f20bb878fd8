import { compact, decimal } from "../../src/common/text";
import type { Spread } from "../../src/method/group";
import { known } from "../../src/method/statistics";
import type { Pages, PanelTrace } from "../../src/features/inspector/protocol";
import { button } from "../controls";
import { place, writeExplained, type PageContext } from "../page";
import { drawRoutes } from "./routes";
import { drawBars, drawRowChart, drawRule, MIDDLE, ROW_HEIGHT } from "./row-chart";
import { drawSentences } from "./why";

function drawBonuses(context: PageContext, { mean, sigma }: Spread): void {
  const [low, high] = [Math.max(0, mean - sigma), mean + sigma];
  const plot = drawRowChart(context, {
    id: "bonus",
    title: "Bonus",
    caption: `The line is the group's mean, ${decimal(mean)}, and the band is one standard deviation, ${decimal(sigma)}. Where two whiskers overlap, luck may have decided the order.`,
    // With room for the whiskers, which come later.
    values: [high, ...known(context.model.traces.map(({ bonus }) => bonus && 1.1 * bonus))],
    figure: ({ bonus }) => (bonus === null ? "unscored" : decimal(bonus)),
    axis: "bonus",
    withChanges: true,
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
  const whiskers = plot.rows.append("path").attr("class", "whisker");
  context.follow("whiskers", (sigmas) =>
    whiskers.attr("d", ({ number, bonus, isEdit }) => {
      const noise = sigmas?.[number - 1];
      if (!noise || isEdit || bonus === null) return null;
      const [from, to] = [x(Math.max(0, bonus - noise)), Math.min(x(bonus + noise), x.range()[1]!)];
      return `M${from},${MIDDLE - 3}v6m0,-3H${to}${to < x(bonus + noise) ? "" : "m0,-3v6"}`;
    }),
  );
}

function drawExploration(context: PageContext, { perToken }: Pages["group"]): void {
  const meaning = perToken
    ? "In this ablation each token has its own, and a bar shows their mean."
    : "How many standard deviations a bonus is above the mean. The others get 0.";
  const plot = drawRowChart(context, {
    id: "exploration",
    title: "Exploration",
    caption: meaning + (context.model.settings.bonusFor === "right" ? " As set, only right answers get any." : ""),
    values: known(context.model.traces.map(({ exploration }) => exploration)),
    figure: ({ exploration }) => decimal(exploration),
    axis: "",
  });
  drawBars(plot, ({ exploration }) => exploration);
}

function beforeAndAfter({ advantage, shaping }: PanelTrace): string {
  if (advantage === null) return "no reward";
  return shaping && shaping.shaped !== advantage
    ? `${decimal(advantage, 2)} → ${decimal(shaping.shaped, 2)}`
    : decimal(advantage, 2);
}

function drawShaping(context: PageContext, { gamma, alpha }: Pages["group"]): void {
  const plot = drawRowChart(context, {
    id: "shaping",
    title: "Advantage ○ and shaped advantage ●",
    caption:
      `MERCI adds ${compact(gamma)} times the exploration, up to the clip ┃ at ${compact(100 * alpha)}% of the advantage's size. ` +
      "A dashed line to × shows what was clipped off.",
    values: known(
      context.model.traces.flatMap(({ advantage, shaping }) => [advantage, shaping?.ceiling, shaping?.unclipped]),
    ),
    figure: beforeAndAfter,
    axis: "advantage",
    figureWidth: 100,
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

/** A chart with nothing to show is left out; the group's cautions say why. */
export function drawGroupPage(context: PageContext, page: Pages["group"]): void {
  const { parent, model, inEditor, send } = context;
  const { canBeScored, trainerSettings: change } = model;
  const offer = (control: HTMLElement): void =>
    place(parent.append<HTMLElement>("div").attr("class", "controls"), control);
  if (model.sentences.length > 0) drawSentences(context);
  for (const text of model.cautions) writeExplained(parent.append("p").attr("class", "caution"), text);
  if (canBeScored && inEditor) {
    offer(
      button("score", "Score this run…", "Score this group first, and the others after it", () =>
        send({ type: "score" }),
      ),
    );
  }
  if (change) {
    offer(button("try-trainer", "Try the trainer's settings", "As a what-if", () => send({ type: "try", change })));
  }
  if (page.bonusSpread) {
    drawBonuses(context, page.bonusSpread);
    drawExploration(context, page);
  }
  // The chart of advantages belongs with the bonuses, and says little without them.
  if (page.routes && !page.bonusSpread) drawRoutes(context, page.routes);
  if (model.traces.some(({ advantage }) => advantage !== null)) drawShaping(context, page);
  if (page.routes && page.bonusSpread) drawRoutes(context, page.routes);
}
