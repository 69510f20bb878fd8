import { select } from "d3-selection";
import { isIn } from "../../src/inspect/spans";
import { isScored } from "../../src/runs/analysis";
import type { Place } from "../../src/views/place";
import type { PageTurn } from "../../src/views/conversation";
import type { Display } from "../../src/views/display";
import { FILLS } from "../../src/views/palette";
import type { Subject } from "../../src/views/subject";
import { tokenFacts } from "../../src/views/token-facts";
import type { StyledSpan } from "../../src/views/token-styles";
import type { TextSpan } from "../../src/merci/noise/tags";
import { layOutTrace, spanOfPlace } from "../../src/views/trace-page";

function describeToken({ trace, group }: Subject, token: number): string {
  if (!isScored(trace)) return "";
  const { position, text, figures, verdict, reason, alsoMarked } = tokenFacts(trace, group, token);
  return [
    `${position}: ${JSON.stringify(text)}`,
    ...figures.map((pair) => pair.join(": ")),
    `${verdict}: ${reason}`,
    ...alsoMarked,
  ].join("\n");
}

/** An unscored response is plain text. What follows the text tells it from the same words elsewhere. */
function selectText(root: HTMLElement, text: string, following: string): void {
  const nodes = [root, ...root.querySelectorAll("details")].flatMap((parent) => [...parent.childNodes]);
  const node = nodes.find((one): one is Text => one instanceof Text && one.data.includes(text + following));
  if (!node) return;
  const own = node.splitText(node.data.indexOf(text + following));
  own.splitText(text.length);
  const mark = document.createElement("mark");
  own.replaceWith(mark);
  mark.append(own);
  mark.closest("details")?.toggleAttribute("open", true);
  mark.scrollIntoView({ block: "center" });
}

/** What the editor shows, as HTML. Returns what selects a place in it. */
export function drawTraceText(
  root: HTMLElement,
  subject: Subject,
  display: Display,
  onToken: (token: number) => void,
): (place: Place) => void {
  const page = layOutTrace(subject, display);
  const elements: HTMLElement[] = [];
  const pieces: (TextSpan & Partial<StyledSpan> & { className?: string; token?: number; turn?: PageTurn })[] = [
    ...page.headings.map((span) => ({ ...span, className: "heading" })),
    ...page.asides.map((span) => ({ ...span, className: "aside" })),
    ...(page.prompt ? [{ ...page.prompt, className: "prompt" }] : []),
    ...(page.turns ?? []).map((turn) => ({ ...turn.heading, className: "heading", turn })),
    ...page.legend,
    ...page.tokens.map((span, token) => ({ ...span, token, className: "token" })),
  ];
  root.replaceChildren();
  let written = 0;
  let parent = root;
  for (const { start, end, className, fill, mark, token, turn } of pieces.sort((a, b) => a.start - b.start)) {
    parent.append(page.text.slice(written, start));
    if (turn) {
      const details = select(root).append("details").property("open", !turn.isFolded).classed("aside", turn.isOutside);
      details.append("summary").attr("class", "heading").text(page.text.slice(start, end));
      [parent, written] = [details.node()!, turn.body.start];
      continue;
    }
    const element = select(parent)
      .append("span")
      .attr("class", [className, mark].join(" "))
      .text(page.text.slice(start, (written = end)));
    if (fill) element.style("background", `light-dark(${FILLS.get(fill)!.light}, ${FILLS.get(fill)!.dark})`);
    if (token === undefined) continue;
    elements.push(element.node()!);
    element
      .on("mouseenter", () => element.attr("title", describeToken(subject, token)))
      .on("click", () => onToken(token));
  }
  parent.append(page.text.slice(written));

  return (place) => {
    const span = spanOfPlace(page, place);
    if (!span) return;
    if (elements.length === 0)
      return selectText(root, page.text.slice(span.start, span.end), page.text.slice(span.end, span.end + 20));
    const range =
      typeof place === "string"
        ? {
            start: page.tokens.findIndex(({ end }) => end > span.start),
            end: page.tokens.findLastIndex(({ start }) => start < span.end) + 1,
          }
        : place;
    elements.forEach((element, token) => element.classList.toggle("chosen", isIn(range, token)));
    elements[range.start]?.closest("details")?.toggleAttribute("open", true);
    elements[range.start]?.scrollIntoView({ block: "nearest" });
  };
}
