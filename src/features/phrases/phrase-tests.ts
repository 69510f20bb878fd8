/** Whether a phrase's share of the responses changed by more than chance. The prompt is the unit of chance. */
import { range, shuffler } from "d3-array";
import { randomLcg } from "d3-random";
import { mean, standardDeviation, sum } from "../../method/statistics";
import { discoveries, FALSE_DISCOVERY_RATE, normalTail, studentTail } from "../overview/significance";

/** The prompts are dealt out to the two sides this often, and a change has to beat all but `ALLOWED` of the deals. */
const [DEALS, ALLOWED] = [600, 2];
/** With fewer ways to deal the prompts, even the most extreme deal would come up too often. */
const FEWEST_WAYS = 500;
const FEWEST_PROMPTS = 3;
const ROUNDING = 1e-9;

/**
 * A cell is one prompt's responses on one side. Cells are numbered through the first side, and then through the second. This has
 * how many responses each cell holds.
 */
export type CellSizes = readonly [readonly number[], readonly number[]];

/** For the cells in which a phrase occurs, the share of the responses that have it. */
export type CellShares = ReadonlyMap<number, number>;

export interface TestResult {
  /** For each phrase. */
  changed: boolean[];
  /** Whether other values, one for each cell, rise (1) or fall (−1) as surely as a phrase had to. */
  isAsSure: (values: readonly number[], sign: number) => boolean;
}

export type PhraseTest = (phrases: readonly CellShares[], sizes: CellSizes) => TestResult;

function chanceOfDifferences(differences: readonly number[], sign: number): number {
  const error = standardDeviation(differences, "sample") / Math.sqrt(differences.length);
  return 2 * studentTail((sign * mean(differences)) / error, differences.length - 1);
}

/** For two sides with the same prompts. A change has to stand out from how the prompts differ, and from sampling. */
export const testWithinPrompts: PhraseTest = (phrases, [firsts, seconds]) => {
  const prompts = firsts.length;
  const chances = phrases.map((shares, at) => {
    const own = range(prompts).map((prompt) => [shares.get(prompt) ?? 0, shares.get(prompts + prompt) ?? 0] as const);
    const differences = own.map(([before, after]) => after - before);
    const sampling = own.map(([before, after], prompt) => {
      const [first, second] = [firsts[prompt]!, seconds[prompt]!];
      const holders = Math.round(before * first + after * second);
      return (holders * (first + second - holders)) / (first * second * (first + second - 1));
    });
    const total = sum(differences);
    const bySampling = Math.abs(total) < ROUNDING ? 1 : 2 * normalTail(Math.abs(total) / Math.sqrt(sum(sampling)));
    return { at, chance: Math.max(chanceOfDifferences(differences, Math.sign(total)), bySampling) };
  });
  const found = new Set(discoveries(chances, phrases.length).map(({ at }) => at));
  return {
    changed: phrases.map((_, at) => found.has(at)),
    isAsSure: (values, sign) =>
      chanceOfDifferences(
        range(prompts).map((prompt) => values[prompts + prompt]! - values[prompt]!),
        sign,
      ) <=
      (FALSE_DISCOVERY_RATE * found.size) / phrases.length,
  };
};

/** Whether `testBetweenPrompts` could find anything with so many prompts on each side. */
export function canTestBetween(first: number, second: number): boolean {
  const fewer = Math.min(first, second);
  const ways = range(fewer).reduce((product, at) => (product * (first + second - at)) / (at + 1), 1);
  return fewer >= FEWEST_PROMPTS && ways >= FEWEST_WAYS;
}

/** Gives how far the cells that are marked 1 lie above the mean of all, in units of the values' spread. */
function scorerOf(shares: CellShares, cells: number, marked: number): (marks: Uint8Array) => number {
  const [places, values] = [Int32Array.from(shares.keys()), [...shares.values()]];
  const centre = sum(values) / cells;
  const spread = Math.sqrt(Math.max(0, sum(values.map((value) => value * value)) / cells - centre * centre));
  return (marks) => {
    let total = 0;
    for (let at = 0; at < places.length; at++) total += marks[places[at]!]! * values[at]!;
    return spread > Math.sqrt(ROUNDING) ? (total - marked * centre) / spread : 0;
  };
}

/**
 * For two sides with different prompts. Were the policy the same, any prompt could have fallen on either side. So a change has to
 * be larger than the largest, among all phrases, that dealing the prompts out again gives. Rises and falls have their own limits,
 * since with few prompts on one side, chance makes a phrase common there far more easily than rare.
 */
export const testBetweenPrompts: PhraseTest = (phrases, [firsts, seconds]) => {
  const cells = firsts.length + seconds.length;
  const actual = new Uint8Array(cells).fill(1, firsts.length);
  const scorers = phrases.map((shares) => scorerOf(shares, cells, seconds.length));
  const shuffle = shuffler(randomLcg(0));
  const extremes = range(DEALS).map(() => {
    const marks = shuffle(actual.slice());
    let [rise, fall] = [0, 0];
    for (const scorer of scorers) {
      const score = scorer(marks);
      [rise, fall] = [Math.max(rise, score), Math.max(fall, -score)];
    }
    return { rise, fall };
  });
  const limitOf = (way: "rise" | "fall"): number => extremes.map((one) => one[way]).sort((a, b) => b - a)[ALLOWED]!;
  const [rise, fall] = [limitOf("rise") + ROUNDING, limitOf("fall") + ROUNDING];
  const passes = (score: number, sign: number): boolean => (sign > 0 ? score > rise : -score > fall);
  return {
    changed: scorers.map((scorer) => scorer(actual)).map((score) => passes(score, score)),
    isAsSure: (values, sign) => passes(scorerOf(new Map(values.entries()), cells, seconds.length)(actual), sign),
  };
};
