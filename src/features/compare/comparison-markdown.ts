/** A comparison for a lab notebook or a chat. */
import { excerpt } from "../../common/text";
import type { ComparedPrompt } from "./by-prompt";
import type { Comparison } from "./comparison";
import { both, type Both } from "./pairing";
import { known } from "../../method/statistics";
import * as wording from "./wording";
import { paragraphOf } from "./paragraph";
import { asMarkdownProse } from "../../common/escape";

const LISTED = 10;

/** The address of a trace, by its place in its run. Null where there is none, as in a report that left the trace out. */
export type AddressOf = (side: 0 | 1, trace: number) => string | null;

const listedPrompts = (comparison: Comparison): ComparedPrompt[] => wording.changedPrompts(comparison).slice(0, LISTED);

/** The traces that the Markdown links to. */
export function tracesInMarkdown(comparison: Comparison, side: 0 | 1): number[] {
  const linked = [...comparison.broken, ...listedPrompts(comparison).map(({ accuracy }) => accuracy)];
  return known(linked).map(({ traces }) => traces[side]);
}

function tableOf(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  return [headings.map(asMarkdownProse), headings.map(() => "---"), ...rows].map(line).join("\n");
}

export function comparisonAsMarkdown(comparison: Comparison, addressOf: AddressOf): string {
  const { labels, broken, cautions } = comparison;
  const linksTo = (traces: Both<number>): string =>
    both((side) => {
      const address = addressOf(side, traces[side])?.replace(
        /[()<>|\\\s]/g,
        (sign) => `%${sign.charCodeAt(0).toString(16).padStart(2, "0")}`,
      );
      return address ? [`[${asMarkdownProse(labels[side])}](${address})`] : [];
    })
      .flat()
      .join(", ");
  const examples = broken.flatMap((one, side) => {
    const links = one && linksTo(one.traces);
    return links
      ? `An example of what is wrong with ${asMarkdownProse(labels[side]!)}, and a trace of the other side: ${links}.`
      : [];
  });
  const prompts = listedPrompts(comparison);
  const prose = (sentences: readonly string[]): string => asMarkdownProse(excerpt(sentences.join(" "), Infinity));
  const parts = [
    prose(paragraphOf(comparison)),
    ...examples,
    tableOf(
      wording.figureHeadings(comparison),
      wording.shownFigures(comparison).map((figure) => wording.figureCells(figure).map(asMarkdownProse)),
    ),
    prompts.length > 0 &&
      tableOf(
        [...wording.changeHeadings(comparison), "Traces"],
        prompts.map((prompt) => [
          ...wording.changeCells(prompt).map(asMarkdownProse),
          linksTo(prompt.accuracy!.traces),
        ]),
      ),
    prose([wording.describePairing(comparison), ...cautions.map(({ text }) => text), wording.ONE_SEED]),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
