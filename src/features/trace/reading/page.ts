import { compact, counted } from "../../../common/text";
import type { TextSpan } from "../../../method/noise/tags";
import { rememberLast } from "../../../method/remember";
import { distinct, meanOfKnown, mostCommon } from "../../../method/statistics";
import { isScored } from "../../../runs/analysis";
import { VERDICTS } from "../wording/decisions";
import { colouringOf, COLOURINGS, type Display } from "../display";
import type { Fill } from "../palette";
import { scaleGroupOf, type Subject } from "../subject";
import { scaleFor } from "../tint-scale";
import { tokenStyles, type Mark } from "../token-styles";
import { layOutLegend, type Legend } from "../legend";
import { readingOf, type ReadingNode } from "./markdown";

/** What is tinted and clicked as one: a token or its visible part, a formula, or a word of an unscored response. */
export interface Piece extends TextSpan {
  kind: "piece";
  text: string;
  formula?: { tex: string; isDisplay: boolean };
  fill?: Fill | null;
  mark?: Mark | "partly-kept" | "partly-kept-quiet" | null;
  hover?: string;
}

export type Typeset = Piece | { kind: Extract<ReadingNode, { children: unknown }>["kind"]; children: Typeset[] };

export interface ReadingPage {
  legend: Legend;
  nodes: Typeset[];
}

interface Painter {
  /** Where a text is cut into pieces. */
  split: (span: TextSpan) => TextSpan[];
  paint: (span: TextSpan) => Pick<Piece, "fill" | "mark" | "hover">;
}

function wordPainter(response: string): Painter {
  return {
    split: ({ start, end }) =>
      [...response.slice(start, end).matchAll(/\S+|\s+/g)].map(({ 0: word, index }) => ({
        start: start + index,
        end: start + index + word.length,
      })),
    paint: () => ({}),
  };
}

function painterOf(subject: Subject, display: Display): Painter {
  const { trace } = subject;
  if (!isScored(trace)) return wordPainter(trace.trace.response);
  const { tokens, inverseCounts } = trace.measurement;
  const { decisions } = trace.scored;
  const styles = tokenStyles(trace, scaleGroupOf(subject), display);
  const colourBy = colouringOf(trace, display);
  const [series, scale] = [COLOURINGS[colourBy].series?.(trace), scaleFor(scaleGroupOf(subject), colourBy)];
  const tokenAt = tokens.flatMap(({ length }, token) => new Array<number>(length).fill(token));
  const occurring = distinct(decisions);
  return {
    split({ start, end }) {
      const spans: TextSpan[] = [];
      for (let at = start; at < end; at++) {
        if (at > start && tokenAt[at] === tokenAt[at - 1]) spans.at(-1)!.end++;
        else spans.push({ start: at, end: at + 1 });
      }
      return spans;
    },
    paint({ start, end }) {
      const [first, last] = [tokenAt[start]!, tokenAt[end - 1]! + 1];
      const within = <Value>(values: readonly Value[]): Value[] => values.slice(first, last);
      const unmasked = (values: readonly (number | null)[]): number | null =>
        meanOfKnown(within(values).filter((_, at) => decisions[first + at] !== "masked"));
      const novelty = unmasked(inverseCounts);
      if (last - first === 1) {
        const figure = novelty === null ? "" : `Novelty ${compact(novelty)}. `;
        return { ...styles[first]!, hover: `${figure}${VERDICTS[decisions[first]!]}.` };
      }
      const marks = within(styles).map(({ mark }) => mark);
      const partly = marks.includes("kept-mark")
        ? "partly-kept"
        : marks.includes("kept-quiet")
          ? "partly-kept-quiet"
          : null;
      const mean = series ? unmasked(series) : null;
      const usual = mostCommon(within(styles).map(({ fill }, _, all) => all.findIndex((one) => one.fill === fill)));
      const shares = occurring.flatMap((decision) => {
        const count = within(decisions).filter((one) => one === decision).length;
        return count > 0 ? [`${VERDICTS[decision]}: ${count}`] : [];
      });
      return {
        fill: mean === null ? styles[first + usual]!.fill : `tint${scale.levelOf(mean)}`,
        mark: marks.every((mark) => mark === marks[0]) ? marks[0]! : partly,
        hover: [`${counted(last - first, "token")}, with a mean novelty of ${compact(novelty)}.`, ...shares].join("\n"),
      };
    },
  };
}

/** A slider changes the marks, and not the tree. */
const treeOf = rememberLast(readingOf);

function typeset(tree: readonly ReadingNode[], text: string, painter: Painter): Typeset[] {
  const pieceOf = ({ start, end }: TextSpan): Piece => {
    return { kind: "piece", start, end, text: text.slice(start, end), ...painter.paint({ start, end }) };
  };
  return tree.flatMap((node): Typeset[] => {
    if (node.kind === "text") return painter.split(node).map(pieceOf);
    if (node.kind === "formula") return [{ ...pieceOf(node), formula: { tex: node.tex, isDisplay: node.isDisplay } }];
    return [{ kind: node.kind, children: typeset(node.children, text, painter) }];
  });
}

/** A text that has no scores, such as a question. */
export function typesetText(text: string): Typeset[] {
  return typeset(readingOf({ group: "", response: text }), text, wordPainter(text));
}

export function readingPage(subject: Subject, display: Display): ReadingPage {
  const { trace } = subject.trace;
  const nodes = typeset(treeOf(trace), trace.response, painterOf(subject, display));
  return { legend: layOutLegend(subject, display), nodes };
}
