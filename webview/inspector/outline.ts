import { cumsum } from "d3-array";
import { percentOrUnder } from "../../src/common/text";
import type { Pages } from "../../src/features/inspector/protocol";
import type { ShownSection, TraceOutline } from "../../src/features/outline/outline";
import {
  describeBonusShare,
  describeOutline,
  nameChange,
  nameFirstAnswer,
  OUTLINE_IS_AN_ESTIMATE,
} from "../../src/features/outline/wording";
import type { TextSpan } from "../../src/method/noise/tags";
import { known, sum } from "../../src/method/statistics";
import { SECTION_COLOURS, SECTION_KINDS, SECTION_NAMES } from "../../src/runs/outline/kinds";
import { actOn, chart, link, section, table, type Box, type PageContext, type Svg } from "../page";
import "./outline.css";

const [MARK_HEIGHT, STRIP_HEIGHT, BONUS_HEIGHT] = [9, 16, 10];
/** A section is opened at its start, since all of it may not fit on the screen. */
const SELECTED_CHARACTERS = 60;
const CHANGES_LISTED = 8;

function open({ model, send }: PageContext, { start, end }: TextSpan): void {
  send({ type: "openTrace", trace: model.address.trace, range: { characters: { start, end } } });
}

const openSection = (context: PageContext, { start, end }: ShownSection): void =>
  open(context, { start, end: Math.min(end, start + SELECTED_CHARACTERS) });

const shareOfText = ({ start, end }: TextSpan, { sections }: TraceOutline): number =>
  (end - start) / sections.at(-1)!.end;

function drawKey(box: Box, outline: TraceOutline): void {
  const key = box.append("p").attr("class", "outline-key");
  for (const kind of SECTION_KINDS) {
    const own = outline.sections.filter((one) => one.kind === kind);
    if (own.length === 0) continue;
    const text = `${percentOrUnder(sum(own.map((one) => shareOfText(one, outline))))} of the text`;
    const bonus = sum(own.map(({ bonusShare }) => bonusShare ?? 0));
    const entry = key.append("span");
    entry.append("i").style("background", SECTION_COLOURS[kind]);
    entry
      .append("span")
      .text(
        `${SECTION_NAMES[kind]}: ${text}${own[0]!.bonusShare === null ? "" : `, ${percentOrUnder(bonus)} of the bonus`}`,
      );
  }
}

/** The sections side by side, each as wide as its share. */
function drawRow(
  context: PageContext,
  svg: Svg,
  sections: ShownSection[],
  shares: number[],
  y: number,
  height: number,
): void {
  const ends = cumsum(shares);
  const parts = svg.append("g").selectAll("rect").data(sections).join("rect");
  parts
    .attr("class", "acts")
    .attr("x", (_, at) => context.width * (ends[at]! - shares[at]!))
    .attr("width", (_, at) => Math.max(context.width * shares[at]! - 0.75, Math.min(1, context.width * shares[at]!)))
    .attr("y", y)
    .attr("height", height)
    .attr("fill", ({ kind }) => SECTION_COLOURS[kind])
    .on("click", (_, one) => openSection(context, one));
  parts.append("title").text((one) => [one.name, describeBonusShare(one), one.opening].filter(Boolean).join("\n"));
}

/** The response from left to right, with its marks above it, and below it how the bonus is shared out. */
export function drawOutlineStrip(context: PageContext, outline: TraceOutline): void {
  const { sections, firstAnswer, changes } = outline;
  const bonuses = known(sections.map(({ bonusShare }) => bonusShare));
  const rows =
    bonuses.length > 0 ? " The upper strip divides the text among the sections, and the lower one the bonus." : "";
  const box = section(context, "outline", "Outline", OUTLINE_IS_AN_ESTIMATE + rows);
  const below = MARK_HEIGHT + STRIP_HEIGHT + 3;
  const svg = chart(context, box, below + (bonuses.length > 0 ? BONUS_HEIGHT : 0));
  const x = (position: number): number => (context.width * position) / sections.at(-1)!.end;
  drawRow(
    context,
    svg,
    sections,
    sections.map((one) => shareOfText(one, outline)),
    MARK_HEIGHT,
    STRIP_HEIGHT,
  );
  if (bonuses.length > 0) drawRow(context, svg, sections, bonuses, below, BONUS_HEIGHT);

  const marks = [
    ...(firstAnswer ? [{ span: firstAnswer, id: "first-answer", sign: "▼", name: nameFirstAnswer(firstAnswer) }] : []),
    ...changes.map((span, at) => ({ span, id: `answer-change-${at + 1}`, sign: "◇", name: nameChange(span) })),
  ];
  for (const { span, sign, name } of marks) {
    svg
      .append("text")
      .attr("class", "outline-mark acts")
      .attr("x", Math.min(context.width - 5, Math.max(5, x(span.start))))
      .attr("y", MARK_HEIGHT - 1)
      .text(sign)
      .on("click", () => open(context, span))
      .append("title")
      .text(name);
  }
  const links = box.append<HTMLElement>("p").attr("class", "outline-key");
  for (const { span, id, sign, name } of marks.slice(0, CHANGES_LISTED + 1))
    link(links, id, `${sign} ${name}`, "Select this place in the response", () => open(context, span));
  drawKey(box, outline);
}

export function drawOutlinePage(context: PageContext, outline: Pages["outline"]): void {
  const { sections } = outline;
  const lead = context.parent.append("p").attr("class", "lead");
  if (sections.length === 0) return void lead.text("This response has no text.");
  lead.text(describeOutline(outline));
  drawOutlineStrip(context, outline);
  const hasBonus = sections[0]!.bonusShare !== null;
  const box = section(context, "sections", "Sections", "Choose one to go to its start.");
  const rows = table(box, ["Section", "Opens with", "Text", ...(hasBonus ? ["Bonus"] : [])], sections, (one) => [
    one.name,
    one.opening,
    percentOrUnder(shareOfText(one, outline)),
    ...(hasBonus ? [percentOrUnder(one.bonusShare!)] : []),
  ]).call(actOn, (one: ShownSection) => openSection(context, one));
  rows.select("td").style("border-left-color", ({ kind }) => SECTION_COLOURS[kind]);
}
