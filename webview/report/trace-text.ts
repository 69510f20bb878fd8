import { max, min } from "d3-array";
import { select } from "d3-selection";
import { isIn } from "../../src/features/trace/spans";
import { isScored } from "../../src/runs/analysis";
import { tokensOf, type Place } from "../../src/features/trace/place";
import type { PageTurn } from "../../src/features/trace/conversation";
import type { Display } from "../../src/features/trace/display";
import type { Subject } from "../../src/features/trace/subject";
import { tokenFacts } from "../../src/features/trace/token-facts";
import type { StyledSpan } from "../../src/features/trace/token-styles";
import type { TextSpan } from "../../src/method/noise/tags";
import { charactersUnder, layOutTrace, spanOfPlace, type TracePage } from "../../src/features/trace/trace-page";
import { termsIn } from "../../src/common/terms";
import { drawAsToken } from "../token-style";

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

type Part = TextSpan & Partial<StyledSpan> & { className?: string; token?: number; fold?: PageTurn };

function partsOf(page: TracePage): Part[] {
  const { headings, asides, prompt, turns = [], folds = [], notes = [], legend, tokens } = page;
  return [
    ...headings.map((span) => ({ ...span, className: "heading" })),
    ...asides.map((span) => ({ ...span, className: "aside" })),
    ...notes.map((span) => ({ ...span, className: "note" })),
    ...(prompt ? [{ ...prompt, className: "prompt" }] : []),
    ...[...turns, ...folds].map((fold) => ({ ...fold.heading, fold })),
    ...legend,
    ...tokens.map((span, token) => ({ ...span, token, className: "token" })),
  ].sort((a, b) => a.start - b.start);
}

/** Wraps the text that lies in a span, in however many nodes that is. Keeps `starts` true. */
function wrap(starts: Map<Text, number>, span: TextSpan, tag: string, className: string): HTMLElement[] {
  return [...starts].flatMap(([node, start]) => {
    const [from, to] = [Math.max(start, span.start), Math.min(start + node.length, span.end)];
    if (from >= to) return [];
    const own = node.splitText(from - start);
    starts.set(own, from).set(own.splitText(to - from), to);
    const wrapper = Object.assign(document.createElement(tag), { className });
    own.replaceWith(wrapper);
    wrapper.append(own);
    return wrapper;
  });
}

/** What the editor shows, as HTML. Returns what selects a place in it. */
export function drawTraceText(
  root: HTMLElement,
  subject: Subject,
  display: Display,
  onChoose: (place: Place) => void,
): (place?: Place) => void {
  const page = layOutTrace(subject, display);
  const tokens: HTMLElement[] = [];
  /** Where each text node starts in the page's text. */
  const starts = new Map<Text, number>();
  let written = 0;
  const writeUpTo = (end: number, parent: HTMLElement): void => {
    if (end > written) starts.set(parent.appendChild(new Text(page.text.slice(written, end))), written);
    written = end;
  };

  root.replaceChildren();
  let parent = root;
  for (const { start, end, className = "", token, fold, ...style } of partsOf(page)) {
    writeUpTo(start, parent);
    if (fold) {
      const details = select(root).append("details").property("open", !fold.isFolded).classed("aside", fold.isOutside);
      writeUpTo(end, details.append("summary").attr("class", "heading").node()!);
      [parent, written] = [details.node()!, fold.body.start];
      continue;
    }
    const element = select(parent).append("span").attr("class", className);
    writeUpTo(end, element.node()!);
    drawAsToken(element.node()!, style);
    if (token === undefined) continue;
    tokens.push(element.node()!);
    element.on("mouseenter", () => element.attr("title", describeToken(subject, token)));
  }
  writeUpTo(page.text.length, parent);
  for (const span of page.noted ?? []) wrap(starts, span, "span", "noted");
  for (const { start, end } of page.explained ?? []) {
    for (const term of termsIn(page.text.slice(start, end))) {
      const span = { start: start + term.start, end: start + term.end };
      for (const wrapper of wrap(starts, span, "span", "")) wrapper.title = term.meaning;
    }
  }

  select(root).on("click", ({ target }: MouseEvent) => {
    const selection = getSelection()!;
    if (selection.isCollapsed) {
      const token = tokens.findIndex((element) => element.contains(target as Node));
      return token < 0 ? undefined : onChoose({ start: token, end: token + 1 });
    }
    const range = selection.getRangeAt(0);
    const covered = [...starts].flatMap(([node, start]) =>
      range.intersectsNode(node)
        ? [
            start + (node === range.startContainer ? range.startOffset : 0),
            start + (node === range.endContainer ? range.endOffset : node.length),
          ]
        : [],
    );
    const characters = charactersUnder(page, { start: min(covered) ?? 0, end: max(covered) ?? 0 });
    if (characters) onChoose({ characters });
  });

  return (place) => {
    const [span, range] =
      place === undefined ? [] : [spanOfPlace(page, subject.trace, place), tokensOf(subject.trace, place)];
    for (const mark of root.querySelectorAll("mark")) mark.replaceWith(...mark.childNodes);
    tokens.forEach((element, token) => element.classList.toggle("chosen", range !== undefined && isIn(range, token)));
    const first = range ? tokens[range.start] : span && wrap(starts, span, "mark", "")[0];
    first?.closest("details")?.toggleAttribute("open", true);
    first?.scrollIntoView({ block: range ? "nearest" : "center" });
  };
}
