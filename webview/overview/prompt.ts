import { counted, decimal, percent } from "../../src/common/text";
import { known } from "../../src/method/statistics";
import type { ApproachCourse, PromptHistory } from "../../src/features/overview/prompt-history";
import { describeApproach, describeGrouping } from "../../src/features/overview/approaches-wording";
import { GROUP_COLUMN_MEANINGS } from "../../src/features/column-meanings";
import { button } from "../controls";
import { actOn, place, section, table } from "../page";
import type { BoardCanvas } from "../boards/canvas";
import { gridIn } from "../boards/grid";
import { drawKey, drawShares } from "./share-chart";

const letterOf = (at: number): string => String.fromCharCode(65 + at);

function drawAnswers(canvas: BoardCanvas, { steps, answers, collapsedAt }: PromptHistory): void {
  if (answers.length === 0) return;
  const box = section(canvas, "answer-shares", "Share of each final answer", "");
  // Blue is for a right answer, as in the heat map.
  const series = answers.map(({ text, mark, isRest, shares }, at) => ({
    name: text + mark,
    colour: isRest ? "series-rest" : `series-${answers[0]!.isRight ? at : at + 1}`,
    shares,
  }));
  drawShares(canvas, box, steps, series, collapsedAt);
  drawKey(box, series);
}

function drawApproachShares(canvas: BoardCanvas, { approachSteps, approaches, collapsedAt }: PromptHistory): void {
  if (approaches.length === 0) return;
  const box = section(canvas, "approach-shares", "Share of each approach", "");
  const series = approaches.map(({ shares }, at) => ({ name: letterOf(at), colour: `approach-${at}`, shares }));
  drawShares(canvas, box, approachSteps, series, collapsedAt);
  drawKey(box, series);
}

function drawApproaches(canvas: BoardCanvas, history: PromptHistory): void {
  const rows = section(canvas, "approaches", "Approaches", describeGrouping(history))
    .selectAll<HTMLElement, ApproachCourse>(".approach")
    .data(history.approaches)
    .join("div")
    .attr("class", "approach")
    .attr("id", (_, at) => `approach-${letterOf(at)}`)
    .attr("title", "Open this example")
    .call(actOn, ({ example }: ApproachCourse) => canvas.send({ type: "openTrace", trace: example.trace }));
  const headings = rows.append("p");
  headings
    .append("span")
    .attr("class", (_, at) => `swatch approach-${at}`)
    .text("■ ");
  headings.append("strong").text(({ name }, at) => `${letterOf(at)}: ${name}. `);
  headings
    .append("span")
    .text(
      (one) =>
        `${known([counted(one.traces, "trace"), one.right === null ? null : `${percent(one.right)} right`, describeApproach(one) || null]).join(", ")}.`,
    );
  rows
    .append("p")
    .attr("class", "example")
    .text(({ example }) => example.text);
}

export function drawPrompt(canvas: BoardCanvas, history: PromptHistory): void {
  const { parent, send } = canvas;
  const { text, sentences, groups, collapsedAt } = history;
  place(
    parent.append<HTMLElement>("div").attr("class", "controls"),
    button("back", "‹ Overview", "Back to the whole run", () => send({ type: "view", change: { prompt: null } })),
  );
  parent.append("p").attr("id", "prompt-text").text(text);
  parent.append("p").attr("id", "summary").attr("class", "lead").text(sentences.join(" "));
  const grid = gridIn(canvas, 2, 320);
  drawAnswers(grid, history);
  drawApproachShares(grid, history);
  drawApproaches(canvas, history);
  const hasBonus = groups.some(({ bonus }) => bonus !== null);
  const box = section(canvas, "prompt-groups", "Its groups", "Choose a group to read its traces.");
  table(box, Object.entries(GROUP_COLUMN_MEANINGS).slice(0, hasBonus ? undefined : -1), groups, (one) => [
    String(one.step ?? "–"),
    one.answers,
    one.labelled > 0 ? `${one.right} of ${one.labelled}` : "–",
    decimal(one.overlap, 2),
    ...(hasBonus ? [decimal(one.bonus)] : []),
  ])
    .classed("collapsed", ({ step }) => step !== null && step === collapsedAt)
    .attr("title", ({ name }) => `Group ${name}`)
    .call(actOn, ({ trace }: PromptHistory["groups"][number]) => send({ type: "openTrace", trace }));
}
