import { FARMING_ANSWERS, FARMING_QUESTION } from "../../src/features/farming/wording";
import type { PlanModel } from "../../src/features/plan/page";
import { HEADINGS, type TableRow } from "../../src/features/plan/table";
import { FARMING_UNTESTED, PLAN_SCOPE } from "../../src/features/plan/wording";
import type { BoardCanvas } from "../boards/canvas";
import { button } from "../controls";
import { drawFarming } from "../farming";
import { actOn, link, place, section, table, writeExplained, type Box } from "../page";
import "./plan.css";

function drawOpening({ parent, send, isFixed }: BoardCanvas, model: PlanModel): void {
  parent.append("h1").text(model.name).append("small").attr("id", "size").text(model.coverage);
  parent.append("p").attr("id", "plan-scope").attr("class", "caption").text(PLAN_SCOPE);
  if (model.isWhatIf && !isFixed) {
    const banner = parent.append<HTMLElement>("div").attr("id", "plan-what-if").attr("class", "caution controls");
    banner.append("span").text(model.settings);
    place(
      banner,
      button("plan-reset", "Reset", "Go back to the saved settings", () => send({ type: "resetWhatIf" })),
    );
  }
  const list = parent.append("ul").attr("id", "plan-summary");
  for (const sentence of model.summary) writeExplained(list.append("li"), sentence);
  for (const warning of model.warnings) parent.append("p").attr("class", "caution").text(warning);
}

function drawMethods(canvas: BoardCanvas, { rows, notes }: PlanModel): void {
  const canTry = ({ variant }: TableRow): boolean => variant !== null && !canvas.isFixed;
  const hint = rows.some(canTry) ? " Click a MERCI row to make it the what-if." : "";
  const box = section(canvas, "methods", "Methods", `Hover over a method or a column for its meaning.${hint}`);
  const lines = table(box, HEADINGS, rows, ({ title, cells }) => [title, ...cells.map(([value]) => value)]);
  lines
    .attr("id", ({ name }) => `method-${name}`)
    .classed("selected", ({ name }) => name === "merci")
    .filter(canTry)
    .call(actOn, ({ variant }: TableRow) => canvas.send({ type: "tryVariant", variant: variant! }));
  lines.select("td").attr("title", ({ meaning }) => meaning);
  lines
    .selectAll("td + td")
    .data(({ cells }) => cells)
    .append("small")
    .attr("class", "interval")
    .text(([, interval]) => interval);
  box.append("p").attr("id", "plan-notes").attr("class", "caption").text(notes.join(" "));
}

function drawFarmingTest(canvas: BoardCanvas, { farming, offersFilter }: PlanModel): void {
  const title = `${FARMING_QUESTION} ${farming ? FARMING_ANSWERS[farming.farmable] : "Not tested"}`;
  const how = canvas.inEditor ? "" : " Run “merci-lens plan --farm”, and make the report again.";
  const box = section(canvas, "farming", title, farming ? "" : FARMING_UNTESTED + how);
  const meaning = "Score padded copies of some right traces, with the backbone and head that scored this run";
  const test = (): void => canvas.send({ type: "testFarming" });
  if (farming) drawFarming(box, farming);
  const filter = (): void => canvas.send({ type: "tryOffTopicFilter" });
  if (offersFilter && !canvas.isFixed)
    place(box, button("try-filter", "Try the off-topic filter", "Turn the off-topic filter on as a what-if", filter));
  if (farming && canvas.inEditor) link(box.select("header"), "test-farming", "Run again", meaning, test);
  else if (canvas.inEditor) place(box, button("test-farming", "Run the farming test", meaning, test));
}

function drawPasted(box: Box, id: string, label: string, text: string): void {
  const row = box.append<HTMLElement>("div").attr("class", "pasted");
  row.append("span").text(label);
  row.append("code").attr("id", id).text(text);
  link(row, `copy-${id}`, "Copy", `Copy the settings for ${label}`, () => {
    void navigator.clipboard.writeText(text).then(() => row.select("button").text("Copied"));
  });
}

export function draw(canvas: BoardCanvas, model: PlanModel): void {
  drawOpening(canvas, model);
  drawMethods(canvas, model);
  if (model.trainer) {
    drawFarmingTest(canvas, model);
    const { settings, notes } = model.trainer;
    const box = section(canvas, "to-train", "To train with MERCI as set", notes.join(" "));
    if (settings) drawPasted(box, "for-verl", "verl", settings.verl);
    if (settings) drawPasted(box, "for-trl", "TRL", settings.trl);
  }
  canvas.parent.append("footer").text(model.settings);
}
