import { counted, decimal } from "../common/text";
import { effectOfRegion, type NoiseRegion, type RegionEffect } from "../inspect/regions";
import type { GroupAnalysis, ScoredTrace } from "../runs/analysis";
import { wordsAt } from "./noise";

export interface WeighedRegion extends NoiseRegion, RegionEffect {
  /** In a word or two. */
  name: string;
  /** What was detected, and why. */
  description: string;
}

export function weighRegion(region: NoiseRegion, trace: ScoredTrace, group: GroupAnalysis): WeighedRegion {
  const { name, description } = wordsAt(region.kind, trace, region.start, group.settings.repeatWindow);
  return { ...region, name, description, ...effectOfRegion(region, trace, group) };
}

/** In a few words: "python block: 7 tokens dropped". */
export function headlineOf({ kind, name, start, end, ruleIsOn }: WeighedRegion, { scored }: ScoredTrace): string {
  const dropped = scored.decisions.slice(start, end).filter((decision) => decision === kind).length;
  return `${name}: ${ruleIsOn ? `${counted(dropped, "token")} dropped` : "its rule is off"}`;
}

/** The bonus with and without the region, and the places that it took. */
export function consequencesOf(region: WeighedRegion, budget: number): string[] {
  const [dropped, kept] = [decimal(region.bonusIfDropped), decimal(region.bonusIfKept)];
  return [
    region.ruleIsOn ? `B ${dropped}, ${kept} if kept` : `rule off: B ${kept}, ${dropped} if dropped`,
    `${decimal(region.bonusIfAbsent)} if absent`,
    `took ${region.places} of ${budget} top places`,
  ];
}
