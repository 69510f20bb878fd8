import { counted, decimal, percent } from "../../src/common/text";
import { stepValue } from "../../src/features/trace/wording/derivation";
import { isIn, spanExcerpt, type WeighedSpan } from "../../src/features/trace/spans";
import type { Pages } from "../../src/features/inspector/protocol";
import { hasDetours } from "../../src/features/outline/outline";
import { termsIn } from "../../src/common/terms";
import { button } from "../controls";
import { actOn, place, section, table, writeExplained, type Heading, type PageContext } from "../page";
import { drawOutlineStrip } from "./outline";

const SPAN_HEADINGS: Heading[] = [
  "Span",
  ["Share", "This span's share of the total novelty of the kept tokens."],
  ["Bonus without", "The bonus if this span earned nothing, and all else stayed as it is."],
  ["Shaped without", "The shaped advantage if this span earned nothing."],
];

export function drawSentences({ parent, model }: PageContext): void {
  const { number } = model.traces.find(({ index }) => index === model.address.trace)!;
  const paragraph = parent.append("p").attr("id", "sentences");
  paragraph.append("strong").text(`Trace ${number}. `);
  writeExplained(paragraph.append("span"), model.sentences.join(" "));
}

function drawSpans(context: PageContext, { spans, spanCount, shaped }: Pages["why"]): void {
  const { model, send } = context;
  const listed = spanCount > spans.length ? `The largest ${spans.length} of ${spanCount}` : counted(spanCount, "span");
  const keys = context.inEditor ? " In the editor, Alt+N and Alt+P go to the next and the previous." : "";
  const box = section(context, "spans", "Kept spans", `${listed}. Choose one to select it.${keys}`);
  const headings = shaped === null ? SPAN_HEADINGS.slice(0, -1) : SPAN_HEADINGS;
  const rows = table(box, headings, spans, ({ text, share, without }) => [
    spanExcerpt(text, 60),
    percent(share),
    decimal(without.bonus),
    ...(shaped === null ? [] : [decimal(without.shaped)]),
  ]).call(actOn, ({ start, end }: WeighedSpan) =>
    send({ type: "openTrace", trace: model.address.trace, range: { start, end } }),
  );
  context.follow("cursor", (token) => rows.classed("selected", (span) => token !== null && isIn(span, token)));
}

export function drawWhyPage(context: PageContext, page: Pages["why"]): void {
  drawSentences(context);
  if (hasDetours(page.outline.sections)) drawOutlineStrip(context, page.outline);
  if (page.derivation.length === 0) return;
  const box = section(context, "derivation", "The calculation", "");
  table(box, [], page.derivation, (step) => [step.name, step.working, stepValue(step)]).attr(
    "title",
    ({ name }) => termsIn(name)[0]?.meaning ?? null,
  );
  if (page.spans.length > 0) drawSpans(context, page);
  if (context.inEditor) {
    const edit = button("edit", "Edit and rescore", "Open a copy that is rescored as you type", () =>
      context.send({ type: "edit" }),
    );
    place(context.parent.append<HTMLElement>("div").attr("class", "controls"), edit);
  }
}
