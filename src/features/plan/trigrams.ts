/** The baseline that needs no model: a bonus for wording alone. */
import { traceBonus, type Earnings } from "../../method/bonus";
import { resolveSettings } from "../../method/settings";
import { gramsOf } from "../overview/overlap";

/** Most trigrams of a group occur once, so a percentile filter would keep only ties, and give every trace one bonus. */
const UNFILTERED = resolveSettings({ top: 1, minRun: 1, noiseFilter: false });

export const trigramsOf = (text: string): Int32Array => gramsOf(text, 3);

/** Each trace's bonus, where a trigram that occurs N times in the group has u = 1/N. */
export function trigramEarnings(group: readonly Int32Array[]): Earnings[] {
  const counts = new Map<number, number>();
  for (const trigrams of group) for (const trigram of trigrams) counts.set(trigram, (counts.get(trigram) ?? 0) + 1);
  return group.map((trigrams) => {
    const inverseCounts = Array.from(trigrams, (trigram) => 1 / counts.get(trigram)!);
    return traceBonus({ prompt: "", tokens: inverseCounts.map(() => ""), inverseCounts }, UNFILTERED);
  });
}
