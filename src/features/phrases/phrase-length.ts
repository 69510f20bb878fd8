import { mean, sum } from "../../method/statistics";

const NEWTON_STEPS = 25;

/**
 * What a phrase's share of each cell's responses would be if it were as likely at every character of every response. `lengths`
 * has each cell's responses, and the function that is returned takes the number of responses that have the phrase.
 */
export function sharesFromLength(lengths: readonly (readonly number[])[]): (holders: number) => number[] {
  const all = lengths.flat();
  const byHolders = new Map<number, number[]>();
  const chance = (rate: number, length: number): number => -Math.expm1(-rate * length);
  return (holders) => {
    if (!byHolders.has(holders)) {
      let rate = 0;
      for (let step = 0; step < NEWTON_STEPS; step++) {
        const missing = holders - sum(all.map((length) => chance(rate, length)));
        if (missing < 0.01) break;
        rate += missing / sum(all.map((length) => length * Math.exp(-rate * length)));
      }
      byHolders.set(
        holders,
        lengths.map((own) => mean(own.map((length) => chance(rate, length)))),
      );
    }
    return byHolders.get(holders)!;
  };
}
