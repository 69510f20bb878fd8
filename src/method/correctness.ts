import { known, meanOfKnown } from "./statistics";

/** The unbiased pass@k, averaged over the groups with at least k labelled traces; null when there is none. */
export function passAtK(groups: readonly (readonly (boolean | null)[])[], k: number): number | null {
  return meanOfKnown(groups.map(known).map((labels) => passOfGroup(labels.filter(Boolean).length, labels.length, k)));
}

export function passOfGroup(right: number, labelled: number, k: number): number | null {
  if (labelled < k) return null;
  let allWrong = 1;
  for (let drawn = 0; drawn < k; drawn++) allWrong *= Math.max(0, labelled - right - drawn) / (labelled - drawn);
  return 1 - allWrong;
}
