import { rollup } from "d3-array";
import { meanOfKnown, sum } from "../merci/statistics";
import { answerOf } from "../graders/answer";
import { normalise, withoutName } from "../graders/notation";

const GRAM = 4;
/** The number of pairs grows with the square of this. */
const COMPARED = 16;

function plainAnswerOf(response: string, preset: string): string | null {
  const answer = answerOf(response, preset);
  return answer && (preset === "sql" ? answer.replace(/\s+/g, " ").toLowerCase() : withoutName(normalise(answer)));
}

/** How often each final answer was given. Giving none counts as one answer. Empty where no response has any. */
export function answerCounts(responses: readonly string[], preset: string): number[] {
  const counts = rollup(
    responses,
    (same) => same.length,
    (response) => plainAnswerOf(response, preset),
  );
  return counts.size === 1 && counts.has(null) ? [] : [...counts.values()];
}

/** The expected number of different answers among some drawn from a group, so that groups of two sizes compare. */
export function distinctAmong(counts: readonly number[], drawn: number): number {
  const size = sum(counts);
  return sum(
    counts.map((count) => {
      let missed = 1;
      for (let draw = 0; draw < drawn; draw++) missed *= Math.max(0, size - count - draw) / (size - draw);
      return 1 - missed;
    }),
  );
}

function gramsOf(pieces: readonly string[]): Set<string> {
  const words = pieces.map((piece) => piece.trim()).filter(Boolean);
  const count = Math.max(Math.min(1, words.length), words.length - GRAM + 1);
  return new Set(Array.from({ length: count }, (_, start) => words.slice(start, start + GRAM).join(" ")));
}

function jaccard(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  let shared = 0;
  for (const gram of a) shared += Number(b.has(gram));
  return a.size + b.size === 0 ? 1 : shared / (a.size + b.size - shared);
}

/** The share of their 4-grams that two of a group's responses have in common, on average. */
export function overlapOf(responses: readonly (readonly string[])[]): number | null {
  const grams = responses.slice(0, COMPARED).map(gramsOf);
  return meanOfKnown(grams.flatMap((one, index) => grams.slice(0, index).map((other) => jaccard(one, other))));
}
