import { compact, counted, decimal, percent, type InContext } from "../../common/text";
import { known } from "../../method/statistics";
import { groupTitle } from "../../runs/labels";
import { PageWriter } from "./page-writer";
import { DECISION_STYLES, type StyledSpan } from "./token-styles";
import type { Sheet } from "./trace-page";

const CONTEXT = { before: 60, after: 20 };

/** One trace's stored visits, as they add to the count of some tokens. */
export interface Neighbour {
  /** How many visits they count as. */
  counts: number;
  /** The text that the head keeps around the visit that counts most, which is at `token`. */
  pieces: string[];
  token: number;
  similarity?: number;
  place: string;
  group: string;
  step?: number | undefined;
  prompt: string;
  times: number;
  isSameTrace: boolean;
}

export interface SeenBefore {
  /** The largest share first. */
  neighbours: Neighbour[];
  /** The mean over the tokens. */
  count: number;
  /** The share of the head's visits that is stored. */
  share: number;
  /** False where the count is made afresh from a sample, and is not the head's own. */
  isOwnCount: boolean;
  /** Why the count that scored this step can only be estimated. */
  inexact?: string | undefined;
  /** For a count of wording only. `lost` is the most by which forgetting can have lowered it. */
  wording?: { lost: number };
}

export function inContext(pieces: readonly string[], start: number, end = start + 1): InContext {
  const flat = (text: string): string => text.replace(/\r?\n/g, "↵");
  const before = [
    ...pieces
      .slice(0, start)
      .join("")
      .slice(-2 * CONTEXT.before),
  ];
  const after = [...pieces.slice(end, end + CONTEXT.after).join("")];
  return [
    flat(`${before.length > CONTEXT.before ? "…" : ""}${before.slice(-CONTEXT.before).join("")}`),
    flat(pieces.slice(start, end).join("")) || "◌",
    flat(`${after.slice(0, CONTEXT.after).join("")}${after.length > CONTEXT.after ? "…" : ""}`),
  ];
}

/** The phrase that a visit stands for: the words that lead up to it, and a few after. */
export function phraseAround({ pieces, token }: Pick<Neighbour, "pieces" | "token">): string {
  const [before, own, after] = inContext(pieces, token);
  // Whole words only.
  return `${before.replace(/^…+\w*\s*/, "…")}${own}${after.replace(/\s*\w*…+$/, "…")}`.trim();
}

export function titleOf({ group, step, isSameTrace, times }: Neighbour): string {
  const where = isSameTrace ? "this same trace" : groupTitle({ name: group, step: step ?? null });
  return times > 1 ? `${where}, seen ${counted(times, "time")}` : where;
}

function describeTimes(count: number): string {
  return count < 0.01 ? "0 times" : `about ${compact(count)} time${compact(count) === "1" ? "" : "s"}`;
}

export function summaryOf(
  { count, share, isOwnCount, inexact, neighbours, wording }: SeenBefore,
  tokens: number,
): string {
  const stored = share < 0.01 ? "under 1%" : percent(share);
  if (wording) {
    return known([
      tokens > 1
        ? `Each of these tokens was seen after the same two tokens ${describeTimes(count)} before, on average.`
        : `This token was seen after the same two tokens ${describeTimes(count)} before.`,
      "This head counts wording only, so the same idea in other words is not found.",
      wording.lost >= 0.5
        ? `It has forgotten rare wording, so the count may be too low by up to ${compact(wording.lost)}.`
        : null,
      share < 1
        ? `It keeps the text of ${share > 0.99 ? "over 99%" : stored} of the tokens that it has seen, so rows may be missing.`
        : null,
      inexact && `This is an estimate, because ${inexact}.`,
    ]).join(" ");
  }
  if (!isOwnCount) {
    const sample =
      share < 0.999
        ? ` The head stores only a sample (${stored}) of what it has seen, so closer matches may be missing.`
        : "";
    return `By a direct count over the head's stored visits, text like this was seen ${describeTimes(count)} before.${sample}`;
  }
  return known([
    `Text like ${tokens > 1 ? "these tokens" : "this token"} was seen ${describeTimes(count)} before${tokens > 1 ? ", on average" : ""}.`,
    count === 0 && neighbours.length > 0 ? "Nothing is similar enough to count, so the closest text is shown." : null,
    share < 0.999
      ? `The head stores ${stored} of the tokens that it has seen, and each stands for others like it.`
      : null,
    inexact && `This is an estimate, because ${inexact}.`,
  ]).join(" ");
}

/** What the head keeps of a visited trace, as a document, with the visit marked. */
export function layOutVisit(neighbour: Neighbour): Sheet {
  const { place, prompt, pieces, token, similarity } = neighbour;
  const page = new PageWriter();
  const headings = [page.line(`Seen by the head: ${titleOf(neighbour)}`)];
  const asides = [
    page.line(
      similarity === undefined
        ? `From ${place}. The marked token and the two before it are the same as at a token of the selection.`
        : `From ${place}. The marked token's similarity to the selection is ${decimal(similarity, 2)}.`,
    ),
  ];
  page.line();
  headings.push(page.line("Prompt"));
  const promptSpan = page.line(prompt.replace(/\n$/, "") || "(none)");
  page.line();
  headings.push(page.line("Response"));
  const responseStart = page.text.length;
  const tokens = pieces.map((piece, at): StyledSpan => ({
    ...page.token(piece),
    ...(at === token ? DECISION_STYLES.kept : DECISION_STYLES.percentile),
  }));
  return { page: { text: page.text, headings, asides, prompt: promptSpan, responseStart, legend: [], tokens } };
}
