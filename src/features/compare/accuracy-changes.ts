/** The prompts on which one side is right more often than the other, by a test of each prompt's own traces. */
import { greatest } from "d3-array";
import { sum } from "../../method/statistics";
import { chanceOfHits, discoveries, FALSE_DISCOVERY_RATE } from "../overview/significance";
import type { GroupDigest } from "./digest";
import { both, type Both, type Pair } from "./pairing";

/** How many traces are right, of how many that are known to be right or wrong. */
export type Solved = [right: number, of: number];

export interface AccuracyChange {
  /** How often sampling alone would give so large a difference, either way. */
  chance: number;
  /** It is more than chance even allowing for the number of prompts. */
  standsOut: boolean;
}

export const solvedIn = (pairs: readonly Pair[]): Both<Solved> =>
  both((side) => [
    sum(pairs.map(({ sides }) => sides[side].right)),
    sum(pairs.map(({ sides }) => sides[side].labelled)),
  ]);

/** The second side's accuracy less the first's; NaN where one is unknown. */
export const gainOf = ([[a, first], [b, second]]: Both<Solved>): number => b / second - a / first;

/** Fisher's exact test, with the smaller tail doubled. */
function chanceOf(solved: Both<Solved>): number {
  const [[a, first], [b, second]] = solved;
  const [hits, drawn] = solved[gainOf(solved) > 0 ? 1 : 0];
  return Math.min(1, 2 * chanceOfHits(hits, drawn, a + b, first + second));
}

/** For each prompt; null where a side has no verdicts on it. False discoveries are controlled over all the prompts. */
export function accuracyChanges(prompts: readonly Both<Solved>[]): (AccuracyChange | null)[] {
  const tests = prompts.map((solved) => (Number.isNaN(gainOf(solved)) ? null : { chance: chanceOf(solved) }));
  const tested = tests.filter((test) => test !== null);
  const found = new Set(discoveries(tested, tested.length));
  return tests.map((test) => test && { ...test, standsOut: found.has(test) });
}

/** Whether the test would find a single prompt that went from all right to all wrong. */
export function canSingleOut(prompts: readonly Both<Solved>[]): boolean {
  const found = prompts.filter(
    ([[, first], [, second]]) =>
      chanceOf([
        [first, first],
        [0, second],
      ]) <=
      FALSE_DISCOVERY_RATE / prompts.length,
  );
  return 2 * found.length > prompts.length;
}

/** The place in its run of the first trace with the commonest answer among those that are right, or among the others. */
function typicalOf({ traces, members }: GroupDigest, right: boolean): number {
  const wanted = traces.filter((trace) => trace.right === right);
  const typical = greatest(wanted, ({ answer }) => wanted.filter((other) => other.answer === answer).length);
  return members[typical ? traces.indexOf(typical) : 0]!;
}

/** A right trace of the better side and a wrong one of the other, from the pair that differs most in that way. */
export function tracesOfChange(pairs: readonly Pair[]): Both<number> {
  const sign = gainOf(solvedIn(pairs)) > 0 ? 1 : -1;
  const { sides } = greatest(pairs, (pair) => sign * gainOf(solvedIn([pair])) || 0)!;
  return both((side) => typicalOf(sides[side], (side === 1) === sign > 0));
}
