/** Finds the first result that the traces on one side of a group reach, and those on the other side do not. */
import { bisectLeft, greatest, group, least, mean } from "d3-array";
import type { Result, Working } from "./results";

/** At least this share of one side must reach a result, and at most this share of the other may mention it. */
const SHARES = { reaching: 0.75, other: 0.15 };
/** A trace with no more results than this works in a straight line. A longer one tries many numbers that lead nowhere. */
const FEW_RESULTS = 12;
/** Where traces are long, this many must agree on a result. */
const LEAST_AGREEING = 3;

export interface Parting<Member> {
  result: Result;
  /** How many of each side have the result. */
  reaching: number;
  others: number;
  /** A trace that reaches it, which `result` is a place in. */
  one: Member;
  /** The trace of the other side that goes furthest along with that one. */
  other: Member;
  /** In the other trace: the last result that the two share before they part, and the one that it goes on to. */
  lastShared: Result | undefined;
  instead: Result | undefined;
}

/** The longest series of these results that another trace has in the same order, and the place there of its last. */
function sharedSeries(results: readonly Result[], places: ReadonlyMap<string, number>): { length: number; last: number } {
  const ends: number[] = [];
  for (const { key } of results) {
    const place = places.get(key);
    if (place !== undefined) ends[bisectLeft(ends, place)] = place;
  }
  return { length: ends.length, last: ends.at(-1) ?? -1 };
}

const placesIn = ({ results }: Working): Map<string, number> => new Map(results.map(({ key }, at) => [key, at]));

/** Null where no result divides the two sides clearly. */
export function partingOf<Member extends Working>(
  side: readonly Member[],
  otherSide: readonly Member[],
): Parting<Member> | null {
  const comparable = otherSide.filter(({ results }) => results.length > 0);
  if (comparable.length === 0) return null;
  const isShort = side.every(({ results }) => results.length <= FEW_RESULTS);
  const needed = Math.max(SHARES.reaching * side.length, isShort ? 1 : LEAST_AGREEING);
  const mentioning = (key: string): number => otherSide.filter(({ mentioned }) => mentioned.has(key)).length;
  const stated = side.flatMap((member) => member.results.map((result, at) => ({ member, result, at })));
  const dividing = [...group(stated, ({ result }) => result.key)].filter(
    ([key, all]) =>
      all.filter(({ member }) => isShort || member.kept.has(key)).length >= needed &&
      mentioning(key) <= SHARES.other * otherSide.length,
  );
  const first = least(dividing, ([, all]) => mean(all, ({ member, at }) => (at + 1) / member.results.length));
  if (!first) return null;
  const [key, statements] = first;
  const pairs = comparable
    .filter(({ mentioned }) => !mentioned.has(key))
    .flatMap((other) => {
      const places = placesIn(other);
      return statements.map((one) => ({ ...one, other, ...sharedSeries(one.member.results.slice(0, one.at), places) }));
    });
  const closest = greatest(pairs, (a, b) => a.length - b.length || b.at - a.at);
  if (!closest) return null;
  const { member: one, result, at, other, last } = closest;
  // Final answers differ by definition, so that is news only if two traces agree on all that comes before.
  const isLast = at === one.results.length - 1;
  if (isLast && one.results.slice(0, at).some((earlier) => !other.mentioned.has(earlier.key))) return null;
  return {
    result,
    reaching: side.filter(({ mentioned }) => mentioned.has(key)).length,
    others: mentioning(key),
    one,
    other,
    lastShared: other.results[last],
    instead: other.results[last + 1],
  };
}
