import { compact, counted, decimal, percent } from "../common/text";
import { groupTitle } from "../runs/notes";
import { PageWriter } from "./page-writer";
import { DECISION_STYLES, type StyledSpan } from "./token-styles";
import type { Sheet } from "./trace-page";

const CONTEXT = { before: 60, after: 20 };

/** A visited state: one token of a trace that the head was fitted on. */
export interface Neighbour {
  similarity: number;
  /** How many visits it adds to the reference count. */
  counts: number;
  token: number;
  place: string;
  group: string;
  step?: number | undefined;
  prompt: string;
  pieces: string[];
  times: number;
  isSameTrace: boolean;
}

export interface SeenBefore {
  neighbours: Neighbour[];
  /** The reference count, over the visits that were kept. */
  count: number;
  /** The share of the head's visits that were kept. */
  share: number;
}

/** A token with the text on either side. */
export type InContext = [before: string, token: string, after: string];

export function inContext(pieces: readonly string[], token: number): InContext {
  const flat = (text: string): string => text.replace(/\r?\n/g, "↵");
  const [before, after] = [
    [
      ...pieces
        .slice(0, token)
        .join("")
        .slice(-2 * CONTEXT.before),
    ],
    [...pieces.slice(token + 1, token + 1 + CONTEXT.after).join("")],
  ];
  return [
    flat(`${before.length > CONTEXT.before ? "…" : ""}${before.slice(-CONTEXT.before).join("")}`),
    flat(pieces[token]!) || "◌",
    flat(`${after.slice(0, CONTEXT.after).join("")}${after.length > CONTEXT.after ? "…" : ""}`),
  ];
}

export function titleOf({ group, step, isSameTrace, times }: Neighbour): string {
  const where = isSameTrace ? "this very trace" : groupTitle({ name: group, step: step ?? null });
  return times > 1 ? `${where}, seen ${counted(times, "time")}` : where;
}

export function summaryOf({ count, share }: SeenBefore): string {
  const sample =
    share < 0.999
      ? ` Only a sample of the visits is kept (${share < 0.01 ? "under 1%" : percent(share)}), so nearer ones may be missing.`
      : "";
  return `Counted directly, the kept states come to ${count < 0.01 ? "0" : compact(count)} visits here.${sample}`;
}

/** A visited trace as a document, with its token marked. */
export function layOutVisit(neighbour: Neighbour): Sheet {
  const { place, prompt, pieces, token, similarity } = neighbour;
  const page = new PageWriter();
  const headings = [page.line(`Seen by the head: ${titleOf(neighbour)}`)];
  const asides = [page.line(`From ${place}. The marked token's similarity is ${decimal(similarity, 2)}.`)];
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
