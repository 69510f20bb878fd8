/** Finds the first result that the traces on one side of a group reach, and those on the other side do not. */
import { bisectLeft, greatest, group, least, mean } from "d3-array";
import type { Result, Working } from "./results";

/** A side of `size` traces or more may have exceptions: so many of it must reach a result, and so few of the other side. */
const EXCEPTIONS = { size: 5, reaching: 0.75, other: 0.15 };
/** A trace with no more results than this works in a straight line. A longer one tries many numbers that lead nowhere. */
const FEW_RESULTS = 12;
/** Where traces are long, this many must agree on a result. */
const LEAST_AGREEING = 3;
/** Against more traces than this, a lone trace has some number to itself by chance. */
const FEW_TRACES = 3;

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
function sharedSeries(
  results: readonly Result[],
  places: ReadonlyMap<string, number>,
): { length: number; last: number } {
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
  const isFew = otherSide.length <= FEW_TRACES;
  const shares = side.length >= EXCEPTIONS.size ? EXCEPTIONS : { reaching: 1, other: 0 };
  const needed = Math.max(shares.reaching * side.length, !isShort ? LEAST_AGREEING : isFew ? 1 : 2);
  const mentioning = (key: string): number => otherSide.filter(({ mentioned }) => mentioned.has(key)).length;
  const stated = side.flatMap((member) => member.results.map((result, at) => ({ member, result, at })));
  const dividing = [...group(stated, ({ result }) => result.key)].filter(
    ([key, all]) =>
      all.filter(({ member }) => isShort || member.returns.has(key)).length >= needed &&
      mentioning(key) <= shares.other * otherSide.length,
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
  const { member: one, result, other, last } = closest;
  // Final answers differ by definition, so that is news only if the sides agree on the step before.
  if (2 * statements.filter(({ member, result }) => result === member.results.at(-1)).length >= statements.length) {
    const steps = statements.map(({ member, at }) => member.results[at - 1]);
    if (!steps.some((step) => (step ? 2 * mentioning(step.key) >= otherSide.length : isFew))) return null;
  }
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
