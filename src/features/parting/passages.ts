/** The text to show where two traces part. */
import type { InContext } from "../../common/text";
import type { TextSpan } from "../../method/noise/tags";

/** A sentence is cut this many characters from its result. */
const REACH = 110;
/** If a trace goes on for longer than this without a result, only the start of that stretch is shown. */
const LONGEST = 500;
const QUOTED = 240;
const SENTENCE_END = /[.?!](?=\s)|\n/g;

export interface Passage {
  span: TextSpan;
  /** With the result in the middle, if the quote reaches it. */
  quote: InContext;
}

function sentenceAround(text: string, { start, end }: TextSpan): TextSpan {
  const from = Math.max(0, start - REACH);
  const before = [...text.slice(from, start).matchAll(SENTENCE_END)].at(-1);
  const after = text.slice(end, end + REACH).search(SENTENCE_END);
  // A sentence that is too long is cut between words.
  const firstSpace = from === 0 ? 0 : Math.max(0, text.slice(from, start).indexOf(" "));
  const rest = text.slice(end, end + REACH);
  const lastSpace = rest.length < REACH ? rest.length : Math.max(0, rest.lastIndexOf(" "));
  return { start: from + (before ? before.index + 1 : firstSpace), end: end + (after < 0 ? lastSpace : after + 1) };
}

function passageOf(text: string, whole: TextSpan, result?: TextSpan): Passage {
  const held = text.slice(whole.start, whole.end);
  const start = whole.end - held.trimStart().length;
  const end = start + held.trim().length;
  const piece = (from: number, to: number): string => text.slice(from, to).replace(/\s+/g, " ");
  const shortened = (from: number, to: number, tail: number): string =>
    to - from <= QUOTED
      ? piece(from, to)
      : `${piece(from, from + QUOTED - 2 * tail).replace(/ \S*$/, "")} … ${piece(to - tail, to).replace(/^\S* /, "")}`;
  return {
    span: { start, end },
    quote: result
      ? [shortened(start, result.start, 45), piece(result.start, result.end), piece(result.end, end)]
      : [shortened(start, end, 0), "", ""],
  };
}

export const passageAround = (text: string, result: TextSpan): Passage =>
  passageOf(text, sentenceAround(text, result), result);

/** What a trace does between the last result that it shares and its next one. That is where it leaves the other trace. */
export function passageAfter(text: string, lastShared: TextSpan | undefined, next: TextSpan | undefined): Passage {
  if (!lastShared) return passageAround(text, next!);
  const shared = sentenceAround(text, lastShared);
  if (next && next.start < shared.end) return passageAround(text, next);
  if (next && next.start - shared.end <= LONGEST)
    return passageOf(text, { start: shared.end, end: sentenceAround(text, next).end }, next);
  return passageOf(text, { start: shared.start, end: Math.min(text.length, shared.end + QUOTED) });
}
