import type { TokenRange } from "../../method/filters";
import type { TextSpan } from "../../method/noise/tags";
import type { RunTrace } from "../../runs/run";

/** A place in a trace: some tokens, some characters of its response, or the first place where some text stands. */
export type Place = TokenRange | { characters: TextSpan } | string;

/** Undefined for a place that the response does not have. A text is found only as whole words. */
export function charactersOf({ trace: { response }, measurement }: RunTrace, place: Place): TextSpan | undefined {
  if (typeof place === "string") {
    const isLetter = (at: number): boolean => /[a-z]/i.test(response[at] ?? "");
    for (let start = response.indexOf(place); start >= 0; start = response.indexOf(place, start + 1)) {
      if (!isLetter(start - 1) && !isLetter(start + place.length)) return { start, end: start + place.length };
    }
    return undefined;
  }
  if ("characters" in place) return place.characters.end <= response.length ? place.characters : undefined;
  const offsetOf = (token: number): number => measurement!.tokens.slice(0, token).join("").length;
  if (!measurement || place.end > measurement.tokens.length) return undefined;
  return { start: offsetOf(place.start), end: offsetOf(place.end) };
}

/** The tokens that a place touches. Undefined for an unscored trace. */
export function tokensOf(trace: RunTrace, place: Place): TokenRange | undefined {
  if (typeof place !== "string" && "start" in place) return charactersOf(trace, place) && place;
  const span = charactersOf(trace, place);
  if (!span || !trace.measurement) return undefined;
  let offset = 0;
  const ends = trace.measurement.tokens.map(({ length }) => (offset += length));
  return { start: ends.findIndex((end) => end > span.start), end: ends.findIndex((end) => end >= span.end) + 1 };
}
