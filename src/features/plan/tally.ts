/** A method's figures over a run, from sums that stay small however large the run is. */
import { mean, standardDeviation, sum } from "../../method/statistics";
import { studentMargin } from "../overview/significance";
import type { Payout } from "./payouts";

/** Prompts are dealt into at most this many blocks, and intervals come from leaving out one block at a time. */
const BLOCKS = 200;
export const FEWEST_PROMPTS = 5;
const ROUNDING = 1e-9;

const NO_SUMS = {
  ...{ groups: 0, affected: 0, advantage: 0, added: 0, removed: 0, winners: 0, clipped: 0 },
  /** What is added to traces that are known to be right or wrong. */
  ...{ addedToJudged: 0, addedToWrong: 0 },
  /** Sums of products within groups, for the two correlations. */
  ...{ gainByLength: 0, gainSpread: 0, lengthSpread: 0, gainByMerci: 0, spreadBesideMerci: 0, merciSpread: 0 },
};
export type Sums = typeof NO_SUMS;
const SUM_NAMES = Object.keys(NO_SUMS) as (keyof Sums)[];

interface Ratio {
  of: (sums: Sums) => [part: number, whole: number];
  range: [lowest: number, highest: number];
}

/** By their keys in JSON. */
const RATIOS = {
  affected_share: { of: ({ affected, groups }) => [affected, groups], range: [0, 1] },
  added: { of: ({ added, advantage }) => [added, advantage], range: [0, Infinity] },
  removed: { of: ({ removed, advantage }) => [removed, advantage], range: [0, Infinity] },
  wrong_share: { of: ({ addedToWrong, addedToJudged }) => [addedToWrong, addedToJudged], range: [0, 1] },
  clipped_share: { of: ({ clipped, winners }) => [clipped, winners], range: [0, 1] },
  length_correlation: {
    of: ({ gainByLength, gainSpread, lengthSpread }) => [gainByLength, rootOfProduct(gainSpread, lengthSpread)],
    range: [-1, 1],
  },
  merci_agreement: {
    of: (sums) => [sums.gainByMerci, rootOfProduct(sums.spreadBesideMerci, sums.merciSpread)],
    range: [-1, 1],
  },
} satisfies Record<string, Ratio>;

export type FigureKey = keyof typeof RATIOS;
export const FIGURE_KEYS = Object.keys(RATIOS) as FigureKey[];

export interface Estimate {
  value: number;
  /** 95%, over prompts. Null where too few prompts bear on the figure, or where they all give the same. */
  interval: [low: number, high: number] | null;
}

const rootOfProduct = (a: number, b: number): number => (a > ROUNDING && b > ROUNDING ? Math.sqrt(a * b) : 0);

/** What all methods share of one group. */
export interface GroupFacts {
  prompt: number;
  advantages: readonly number[];
  lengths: readonly number[];
  /** Null where that is unknown. */
  isWrong: readonly (boolean | null)[];
  merci: Payout | undefined;
}

function sumsOf({ advantages, lengths, isWrong, merci }: GroupFacts, payout: Payout): Sums {
  const { gains, spread, affected, clip } = payout;
  const added = gains.map((gain) => Math.max(0, gain));
  const productWith = (values: readonly number[]): number => {
    const centre = mean(values);
    return sum(values.map((value, at) => (value - centre) * gains[at]!));
  };
  // Lengths are standardised, so that a group of long traces weighs no more than another.
  const deviation = spread > ROUNDING ? standardDeviation(lengths, "population") : 0;
  return {
    ...{ groups: 1, affected, winners: clip?.[0] ?? 0, clipped: clip?.[1] ?? 0 },
    advantage: sum(advantages.map(Math.abs)),
    added: sum(added),
    removed: sum(gains.map((gain) => Math.max(0, -gain))),
    addedToJudged: sum(added.filter((_, at) => isWrong[at] !== null)),
    addedToWrong: sum(added.filter((_, at) => isWrong[at])),
    gainByLength: deviation && productWith(lengths) / deviation,
    gainSpread: deviation && spread,
    lengthSpread: deviation && lengths.length,
    gainByMerci: merci ? productWith(merci.gains) : 0,
    spreadBesideMerci: merci ? spread : 0,
    merciSpread: merci?.spread ?? 0,
  };
}

function addTo(total: Sums, more: Sums, sign = 1): Sums {
  for (const name of SUM_NAMES) total[name] += sign * more[name];
  return total;
}

export class Tally {
  readonly total = { ...NO_SUMS };
  private readonly blocks = new Map<number, Sums>();

  add(facts: GroupFacts, payout: Payout): void {
    const [sums, block] = [sumsOf(facts, payout), facts.prompt % BLOCKS];
    addTo(this.total, sums);
    this.blocks.set(block, addTo(this.blocks.get(block) ?? { ...NO_SUMS }, sums));
  }

  /** With the jackknife's interval. Null for a share of nothing. */
  estimate(key: FigureKey): Estimate | null {
    const { of, range }: Ratio = RATIOS[key];
    const [part, whole] = of(this.total);
    if (whole <= ROUNDING) return null;
    const inRange = (value: number): number => Math.min(range[1], Math.max(range[0], value));
    const value = inRange(part / whole);
    const leftOut = [...this.blocks.values()]
      .map((block) => of(addTo({ ...this.total }, block, -1)))
      .filter((rest) => Math.abs(rest[0] - part) + Math.abs(rest[1] - whole) > ROUNDING);
    if (leftOut.length < FEWEST_PROMPTS || leftOut.some((rest) => rest[1] <= ROUNDING))
      return { value, interval: null };
    const freedom = leftOut.length - 1;
    const values = leftOut.map((rest) => rest[0] / rest[1]);
    const margin = studentMargin(freedom) * Math.sqrt(freedom) * standardDeviation(values, "population");
    return {
      value,
      interval: margin > Math.sqrt(ROUNDING) ? [inRange(value - margin), inRange(value + margin)] : null,
    };
  }
}
