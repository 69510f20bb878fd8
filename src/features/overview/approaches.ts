/** Sorts one prompt's responses by how they go about it, in a way that can be checked by reading them. */
import { greatest, groups } from "d3-array";
import { sum } from "../../method/statistics";
import { resultsOf } from "../parting/results";
import { firstMethodIn } from "./named-methods";

/** With one result, a response would be sorted by its final answer alone. */
const LEAST_RESULTS = 2;
/** Every kind of algebra passes through these. */
const COMMONPLACE = ["0", "1", "-1"];
/** Among many responses, two or three right ones can agree by chance. */
const LEAST_RIGHT = 4;
const RESULTS_NAMED = 4;

export interface Approach {
  name: string;
  /** Places in the list of responses. The first is the example. */
  members: number[];
  /** Where the example shows what sets the approach apart. */
  exampleStart: number;
}

export interface Sorting {
  basis: "results" | "methods";
  /** The largest first. */
  approaches: Approach[];
}

/** Responses share an approach if they work out the same results, in any order, and no others. */
export function sortByResults(prompt: string, responses: readonly string[]): Approach[] {
  const all = responses.map((response, at) => ({ at, results: resultsOf(response, prompt) }));
  const sets = groups(
    all.filter(({ results }) => results.filter(({ key }) => !COMMONPLACE.includes(key)).length >= LEAST_RESULTS),
    ({ results }) => String(results.map(({ key }) => key).sort()),
  )
    .map(([, same]) => same)
    .filter((same) => same.length > 1);
  const setsWith = (key: string): number =>
    sets.filter(([first]) => first!.results.some((result) => result.key === key)).length;
  return sets.map((same) => {
    const { results } = same[0]!;
    const rarest = results.toSorted((a, b) => setsWith(a.key) - setsWith(b.key)).slice(0, RESULTS_NAMED);
    const named = results.filter((result) => rarest.includes(result));
    const others = results.length - named.length;
    return {
      name: `works out ${named.map(({ text }) => text.replace(/\\[dt]?frac\{(.+)\}\{(.+)\}/, "$1/$2")).join(", ")}${others > 0 ? ` and ${others} more` : ""}`,
      members: same.map(({ at }) => at),
      exampleStart: greatest(named, ({ key }) => -setsWith(key))!.start,
    };
  });
}

function sortByMethods(responses: readonly string[]): Approach[] {
  const named = responses.flatMap((response, at) => {
    const method = firstMethodIn(response);
    return method ? [{ ...method, at }] : [];
  });
  return groups(named, ({ name }) => name.toLowerCase()).map(([, same]) => ({
    name: `first names ${same[0]!.name.replace(/^The /, "the ")}`,
    members: same.map(({ at }) => at),
    exampleStart: same[0]!.start,
  }));
}

/**
 * A basis is used only if it places at least half of the responses, or of the right ones. Long or algebraic responses seldom write
 * down the same results, so there the few that do would say nothing about the rest.
 */
export function approachesOf(
  prompt: string,
  responses: readonly string[],
  isRight: readonly boolean[],
): Sorting | null {
  const placesEnough = (approaches: Approach[]): boolean => {
    const placed = approaches.filter(({ members }) => members.length > 1).flatMap(({ members }) => members);
    const placedRight = sum(placed.map((at) => Number(isRight[at])));
    return (
      (placed.length > 0 && 2 * placed.length >= responses.length) ||
      (placedRight >= LEAST_RIGHT && 2 * placedRight >= sum(isRight.map(Number)))
    );
  };
  for (const basis of ["results", "methods"] as const) {
    const approaches = basis === "results" ? sortByResults(prompt, responses) : sortByMethods(responses);
    if (placesEnough(approaches))
      return { basis, approaches: approaches.sort((a, b) => b.members.length - a.members.length) };
  }
  return null;
}
