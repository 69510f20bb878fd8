import { select } from "d3-selection";
import { isIn } from "../../src/inspect/spans";
import type { TokenRange } from "../../src/merci/filters";
import { isScored } from "../../src/runs/analysis";
import type { PageTurn } from "../../src/views/conversation";
import type { Display } from "../../src/views/display";
import { FILLS } from "../../src/views/palette";
import type { Subject } from "../../src/views/subject";
import { tokenFacts } from "../../src/views/token-facts";
import type { Span, StyledSpan } from "../../src/views/token-styles";
import { layOutTrace } from "../../src/views/trace-page";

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

/** What the editor shows, as HTML. Returns what selects a range of tokens. */
export function drawTraceText(
  root: HTMLElement,
  subject: Subject,
  display: Display,
  onToken: (token: number) => void,
): (range: TokenRange) => void {
  const page = layOutTrace(subject, display);
  const elements: HTMLElement[] = [];
  const pieces: (Span & Partial<StyledSpan> & { className?: string; token?: number; turn?: PageTurn })[] = [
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

  return (range) => {
    elements.forEach((element, token) => element.classList.toggle("chosen", isIn(range, token)));
    elements[range.start]?.closest("details")?.toggleAttribute("open", true);
    elements[range.start]?.scrollIntoView({ block: "nearest" });
  };
}
