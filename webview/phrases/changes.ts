import { percent } from "../../src/common/text";
import { describeChanges } from "../../src/features/phrases/wording";
import type { ChangedPhrase, PhraseChanges, PhraseExample } from "../../src/features/phrases/phrases";
import { actOn, section, type Box } from "../page";
import type { BoardCanvas } from "../boards/canvas";
import { gridIn } from "../boards/grid";

/** The phrases whose examples are showing. It lasts from one redraw to the next. */
const opened = new Set<string>();

const oneLine = (text: string): string => text.replace(/\s+/g, " ");

function drawPhrases(canvas: BoardCanvas, id: string, title: string, phrases: readonly ChangedPhrase[]): void {
  if (phrases.length === 0) return;
  const rows = section(canvas, id, title, "")
    .selectAll<HTMLDetailsElement, ChangedPhrase>("details")
    .data(phrases)
    .join("details")
    .attr("class", "phrase")
    .property("open", ({ phrase }) => opened.has(phrase))
    .on("toggle", function (_, { phrase }) {
      if (this.open) opened.add(phrase);
      else opened.delete(phrase);
    });
  const summaries = rows.append("summary");
  summaries
    .append("span")
    .attr("class", "shares")
    .text(({ shares }) => shares.map(percent).join(" → "));
  summaries
    .append("span")
    .attr("class", "text")
    .text(({ phrase }) => phrase);
  rows
    .filter(({ variants }) => variants.length > 0)
    .append("p")
    .attr("class", "caption")
    .text(({ variants }) => `Along with ${variants.map((one) => `“${one}”`).join(", ")}.`);
  const examples = rows
    .selectAll<HTMLElement, PhraseExample>(".example")
    .data(({ examples: own }) => own)
    .join("p")
    .attr("class", "example")
    .attr("title", "Open this trace")
    .call(actOn, ({ trace, side, text }: PhraseExample) =>
      canvas.send({ type: "openTrace", trace, side, place: text }),
    );
  examples.append("span").text(({ before }) => `…${oneLine(before)}`);
  examples.append("mark").text(({ text }) => text);
  examples.append("span").text(({ after }) => `${oneLine(after)}…`);
}

export function drawChanges(
  canvas: BoardCanvas,
  box: Box,
  changes: PhraseChanges | null,
  labels: readonly string[],
): void {
  const said = changes ? describeChanges(changes, labels) : ["Looking for phrases that became more or less common…"];
  const guide = changes?.found
    ? ["Each figure is the share of responses that have the phrase. Choose a phrase for examples."]
    : [];
  box
    .append("p")
    .attr("id", "changes-summary")
    .attr("class", "lead")
    .text([...said, ...guide].join(" "));
  if (!changes) return;
  const grid = gridIn({ ...canvas, parent: box }, 2);
  drawPhrases(grid, "less-common", "Less common", changes.falling);
  drawPhrases(grid, "more-common", "More common", changes.rising);
}
