/** How far a run's bonus agrees with that of a count of wording, where both scored the same traces. */
import { group } from "d3-array";
import { correlationOfCentred, mean, standardDeviation, sum } from "../../method/statistics";
import { orderAgreement } from "../luck/repeatability";
import { studentMargin } from "../overview/significance";
import type { Pair } from "./pairing";

const FEWEST = { pairs: 20, prompts: 5 };

// The keys are those of `compare --json`.
export interface WordingAgreement {
  /** The side that counts wording only. */
  side: 0 | 1;
  /** How often the two put two traces of a group in the same order, as a mean over the prompts, with its 95% interval. */
  same_order: number;
  interval: [number, number];
  /** Pearson's, between the bonuses' distances from their groups' means. */
  correlation: number;
  prompts: number;
}

function bonusesOf({ sides: [a, b] }: Pair): number[][] {
  return a.traces.flatMap(({ bonus }, at) => {
    const other = b.traces[at]!.bonus;
    return bonus === null || other === null ? [] : [[bonus, other]];
  });
}

/** Null unless just one side counts wording, the traces are the same, and there are enough of them. */
export function wordingAgreementOf(all: readonly Pair[]): WordingAgreement | null {
  const pairs = all.filter(({ sides }) => sides.every(({ pay }) => pay));
  const isWording = (side: 0 | 1): boolean =>
    pairs.every(({ sides }) => sides.every(({ pay }, at) => pay!.wordingOnly === (at === side)));
  const side = ([0, 1] as const).find(isWording);
  if (side === undefined || pairs.some(({ sides: [a, b] }) => a.responses !== b.responses)) return null;

  const byPrompt = [...group(pairs, ({ prompt }) => prompt).values()]
    .map((same) => orderAgreement(same.map(bonusesOf)))
    .filter((one) => one.pairs > 0);
  if (byPrompt.length < FEWEST.prompts || sum(byPrompt.map((one) => one.pairs)) < FEWEST.pairs) return null;
  const shares = byPrompt.map(({ agreement }) => agreement);
  const margin = (studentMargin(shares.length - 1) * standardDeviation(shares, "sample")) / Math.sqrt(shares.length);
  const centred = (at: number): number[] =>
    pairs.map(bonusesOf).flatMap((traces) => {
      const centre = mean(traces.map((bonuses) => bonuses[at]!));
      return traces.map((bonuses) => bonuses[at]! - centre);
    });
  return {
    side,
    same_order: mean(shares),
    interval: [Math.max(0, mean(shares) - margin), Math.min(1, mean(shares) + margin)],
    correlation: correlationOfCentred(centred(0), centred(1)),
    prompts: shares.length,
  };
}
