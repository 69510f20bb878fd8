import { decimal } from "../../src/common/text";
import type { Pages } from "../../src/features/inspector/protocol";
import { GROUP_COLUMN_MEANINGS } from "../../src/features/column-meanings";
import { button } from "../controls";
import { actOn, place, section, table, type Heading, type PageContext } from "../page";
import { drawTypeset } from "../typeset";

const HEADINGS: Heading[] = [
  ["Step", GROUP_COLUMN_MEANINGS.Step],
  ["Traces", "How many responses the group has."],
  ["Scored", "How many of them have a bonus."],
  ["Mean reward", "The mean of the group's rewards."],
];

export function drawPromptPage(context: PageContext, { question, whole, answer, groups }: Pages["prompt"]): void {
  const { parent, model, inEditor, send } = context;
  if (question.length === 0) parent.append("p").attr("class", "lead").text("The file has no prompt for this group.");
  drawTypeset(parent.append("div").attr("id", "asked").node()!, question);
  if (answer !== null) parent.append("p").text(`Expected answer: ${answer}`);
  if (whole) {
    const details = parent.append("details").attr("class", "lead");
    details.append("summary").text("The whole prompt");
    details.append("p").attr("class", "in-context").text(whole);
  }
  if (inEditor) {
    const meaning = "Show how its answers and approaches change from step to step";
    const follow = button("follow-prompt", "Follow it through training", meaning, () => send({ type: "followPrompt" }));
    place(parent.append<HTMLElement>("div").attr("class", "controls"), follow);
  }
  const caption = groups.length > 1 ? "Choose one to open it." : "The run has this prompt only once.";
  table(section(context, "groups", "Its groups", caption), HEADINGS, groups, ({ step, traces, scored, reward }) => [
    ...[step ?? "–", traces, scored].map(String),
    decimal(reward, 2),
  ])
    .classed("selected", ({ index }) => index === model.groupIndex)
    .call(actOn, ({ index }: { index: number }) => send({ type: "openGroup", group: index }));
}
