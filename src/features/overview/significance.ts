import jStat from "jstat";

/** The share of the discoveries that may be false. */
export const FALSE_DISCOVERY_RATE = 0.05;

export const normalTail = (z: number): number => jStat.normal.cdf(-z, 0, 1);

export function studentTail(t: number, freedom: number): number {
  if (freedom < 1 || Number.isNaN(t)) return 1;
  return Number.isFinite(t) ? jStat.studentt.cdf(-t, freedom) : Number(t < 0);
}

export const studentMargin = (freedom: number): number => jStat.studentt.inv(0.975, freedom);

/** Fisher's exact test: the chance of `hits` or more in `drawn` of `all` things, of which `marked` are hits. */
export function chanceOfHits(hits: number, drawn: number, marked: number, all: number): number {
  const ways = (count: number): number =>
    jStat.combinationln(marked, count) + jStat.combinationln(all - marked, drawn - count);
  const total = jStat.combinationln(all, drawn);
  let chance = 0;
  for (let count = hits; count <= Math.min(drawn, marked); count++) chance += Math.exp(ways(count) - total);
  return chance;
}

/** Benjamini and Hochberg's choice. `tested` also counts the tests that gave no candidate. */
export function discoveries<Candidate extends { chance: number }>(
  candidates: readonly Candidate[],
  tested: number,
): Candidate[] {
  const sorted = candidates.toSorted((a, b) => a.chance - b.chance);
  return sorted.slice(
    0,
    1 + sorted.findLastIndex(({ chance }, at) => chance <= (FALSE_DISCOVERY_RATE * (at + 1)) / tested),
  );
}
