import { scaleLinear } from "d3-scale";
import { counted, percent } from "../../src/common/text";
import { STAGE_NAMES, type FunnelStep } from "../../src/features/trace/funnel";
import type { TokenRange } from "../../src/method/filters";
import type { Pages } from "../../src/features/inspector/protocol";
import { actOn, chart, section, table, writeExplained, type PageContext } from "../page";

const STEP_HEIGHT = 36;

function drawFunnel(context: PageContext, funnel: FunnelStep[]): void {
  const { width, model, send } = context;
  const box = section(
    context,
    "funnel",
    "What each filter dropped",
    "A bar shows the tokens that are left, and in grey those that were just dropped. Choose a stage to see it in the trace.",
  );
  const x = scaleLinear([0, funnel[0]!.tokens || 1], [0, width - 8]);
  const rows = chart(context, box, funnel.length * STEP_HEIGHT + 4)
    .selectAll<SVGGElement, FunnelStep>("g")
    .data(funnel)
    .join("g")
    .attr("id", ({ stage }) => `funnel-${stage}`)
    .attr("class", "row")
    .classed("selected", ({ stage }) => stage === model.display.stage)
    .attr("role", "button")
    .attr("transform", (_, row) => `translate(4, ${4 + row * STEP_HEIGHT})`)
    .call(actOn, ({ stage }: FunnelStep) => send({ type: "display", change: { stage } }));
  rows
    .append("rect")
    .attr("class", "target")
    .attr("x", -4)
    .attr("width", width)
    .attr("height", STEP_HEIGHT - 2);
  rows
    .append("text")
    .attr("y", 10)
    .text(({ stage, tokens }) => `${STAGE_NAMES[stage]}: ${tokens}`);
  rows
    .append("text")
    .attr("class", "figure")
    .attr("x", width - 8)
    .attr("y", 10)
    .text(({ stage, removedTokens, removedShare }) =>
      stage === "raw" ? "" : `− ${counted(removedTokens, "token")}, ${percent(removedShare)} of the novelty`,
    );
  const addBar = (className: string, tokens: (step: FunnelStep) => number): void =>
    void rows
      .append("rect")
      .attr("class", className)
      .attr("y", 20)
      .attr("height", 10)
      .attr("width", (step) => x(tokens(step)));
  addBar("bar below", ({ tokens, removedTokens }) => tokens + removedTokens);
  addBar("bar", ({ tokens }) => tokens);
}

export function drawFiltersPage(
  context: PageContext,
  { funnel, budget, regions, regionCount }: Pages["filters"],
): void {
  const { parent, model, send } = context;
  if (funnel.length === 0)
    return void parent.append("p").attr("class", "caution").text("This trace has no scored tokens.");
  drawFunnel(context, funnel);
  const box = section(
    context,
    "regions",
    "Noise",
    regionCount > regions.length
      ? `The ${regions.length} of ${regionCount} regions that have the most top tokens.`
      : "",
  );
  writeExplained(
    box.append("p").attr("id", "budget"),
    regionCount === 0 ? "This trace has no code block, loop or rare character." : budget,
  );
  if (regionCount === 0) return;
  table(box, [], regions, ({ description, consequences }) => [description, consequences.join(" ")]).call(
    actOn,
    ({ start, end }: TokenRange) => send({ type: "openTrace", trace: model.address.trace, range: { start, end } }),
  );
}
