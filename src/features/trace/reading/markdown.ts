/**
 * A response as a tree to typeset, whose leaves say which characters they stand for. Only headings, emphasis, inline code,
 * lists and tables are read as Markdown. Links, images, HTML and quotes stay the text that they are.
 */
import { parser, Table } from "@lezer/markdown";
import { findCodeBlocks } from "../../../method/noise/code";
import type { TextSpan } from "../../../method/noise/tags";
import { outsideTurns } from "../../../runs/episode";
import type { Trace } from "../../../rollouts/trace";
import { findFormulas, type Formula } from "./formulas";

/** The names of the parser's nodes, and the element that each becomes. */
const ELEMENTS = {
  Paragraph: "p",
  ATXHeading: "h3",
  StrongEmphasis: "strong",
  Emphasis: "em",
  InlineCode: "code",
  ListItem: "section",
  Table: "table",
  TableHeader: "tr",
  TableRow: "tr",
  TableCell: "td",
  HorizontalRule: "hr",
} as const;

type Element = (typeof ELEMENTS)[keyof typeof ELEMENTS];

export type ReadingNode =
  (TextSpan & { kind: "text" }) | Formula | { kind: Element | "li" | "pre" | "samp"; children: ReadingNode[] };

type SyntaxNode = ReturnType<typeof parser.parse>["topNode"];

const MARKDOWN = parser.configure([
  Table,
  {
    remove: [
      ...["LinkReference", "IndentedCode", "FencedCode", "Blockquote", "HTMLBlock", "SetextHeading"],
      ...["Escape", "Entity", "HTMLTag", "HardBreak", "Link", "Image", "LinkEnd"],
    ],
  },
]);
const HIDDEN = ["HeaderMark", "EmphasisMark", "CodeMark", "TableDelimiter"];
/** Underscores, and stars between two operands, as in 2*3*4 or x**2. */
const NOT_EMPHASIS = /_+|(?<=[\w)\]}%])\*+(?=[\w($-]|\.\d)/g;
/** The tree is walked by recursion. Only a loop nests this deeply. */
const DEEPEST = 20;

const blank = (length: number): string => "x".repeat(length);

/** The parser reads a copy of the same length, in which what must not be taken for Markdown is blanked. */
function blanked(text: string, formulas: readonly Formula[]): string {
  const parts = formulas.map(
    ({ start, end }, at) => text.slice(formulas[at - 1]?.end ?? 0, start) + blank(end - start),
  );
  return (parts.join("") + text.slice(formulas.at(-1)?.end ?? 0)).replace(NOT_EMPHASIS, ({ length }) => blank(length));
}

function readProse(text: string, offset: number): ReadingNode[] {
  const formulas = findFormulas(text);
  let next = 0;

  function leaves(from: number, to: number): ReadingNode[] {
    const found: ReadingNode[] = [];
    const addText = (end: number): unknown =>
      from < end && found.push({ kind: "text", start: offset + from, end: offset + end });
    for (let formula; (formula = formulas[next]) && formula.start < to; next++) {
      addText(formula.start);
      found.push({ ...formula, start: offset + formula.start, end: offset + formula.end });
      from = formula.end;
    }
    addText(to);
    return found;
  }

  /** Other items show their marks as they were written: a number, a plus, or a lone "-" that may be a minus sign. */
  const hasBullet = (node: SyntaxNode): boolean =>
    node.name === "ListItem" &&
    /^\s*[-*]/.test(text.slice(node.from, node.to)) &&
    !!(node.prevSibling ?? node.nextSibling);

  function read(node: SyntaxNode, depth: number): ReadingNode[] {
    if (HIDDEN.includes(node.name) || (node.name === "ListMark" && hasBullet(node.parent!))) return [];
    const kind = hasBullet(node) ? "li" : (ELEMENTS as Partial<Record<string, Element>>)[node.name.replace(/\d$/, "")];
    const children: ReadingNode[][] = [];
    // White space between blocks is layout.
    const isInline = /^(?:Paragraph|ATX|.*Emphasis|InlineCode|TableCell|ListMark)/.test(node.name);
    const between = (from: number, to: number): ReadingNode[] =>
      isInline || text.slice(from, to).trim() ? leaves(from, to) : [];
    let at = node.name === "HorizontalRule" ? node.to : node.from;
    for (let child = depth < DEEPEST ? node.firstChild : null; child; child = child.nextSibling) {
      children.push(between(at, child.from), read(child, depth + 1));
      // The parser has no node for an empty cell, and the next would move into its column.
      if (child.name === "TableDelimiter" && child.nextSibling?.name === child.name && node.name !== "Table")
        children.push([{ kind: "td", children: [] }]);
      at = child.to;
    }
    children.push(between(at, node.to));
    return kind ? [{ kind, children: children.flat() }] : children.flat();
  }

  return read(MARKDOWN.parse(blanked(text, formulas)).topNode, 0);
}

/** Code, and what the policy did not write, are shown as they stand. */
export function readingOf(trace: Trace): ReadingNode[] {
  const { response } = trace;
  const outside = outsideTurns(trace).turns.map(({ start, end }) => ({ start, end, tag: "", closed: true }));
  const verbatim = [
    ...outside.map((turn) => ({ ...turn, kind: "samp" as const })),
    ...findCodeBlocks(response, outside).map((block) => ({ ...block, kind: "pre" as const })),
  ].sort((a, b) => a.start - b.start);
  const prose = (from = 0, to?: number): ReadingNode[] => readProse(response.slice(from, to), from);
  return [
    ...verbatim.flatMap(({ kind, start, end }, at): ReadingNode[] => [
      ...prose(verbatim[at - 1]?.end, start),
      { kind, children: [{ kind: "text", start, end }] },
    ]),
    ...prose(verbatim.at(-1)?.end),
  ];
}
