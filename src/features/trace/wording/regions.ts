import { counted, decimal } from "../../../common/text";
import { effectOfRegion, type NoiseRegion, type RegionEffect } from "../regions";
import type { GroupAnalysis, ScoredTrace } from "../../../runs/analysis";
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

/** In a few words: "Python block: 7 tokens dropped". */
export function headlineOf({ kind, name, start, end, ruleIsOn }: WeighedRegion, { scored }: ScoredTrace): string {
  const dropped = scored.decisions.slice(start, end).filter((decision) => decision === kind).length;
  if (!ruleIsOn) return `${name}: not dropped, because its filter is off`;
  return `${name}: ${dropped > 0 ? `${counted(dropped, "token")} dropped` : "the other filters left nothing to drop"}`;
}

/** Sentences on the bonus with and without the region. `budget` is the number of top tokens. */
export function consequencesOf(region: WeighedRegion, budget: number): string[] {
  const [dropped, kept] = [decimal(region.bonusIfDropped), decimal(region.bonusIfKept)];
  return [
    `It holds ${region.places} of the ${counted(budget, "top token")}.`,
    region.ruleIsOn
      ? `The bonus is ${dropped}, and would be ${kept} if the noise filter spared this text.`
      : `The bonus is ${kept}, and would be ${dropped} if the noise filter dropped this text.`,
    `If it were deleted, letting other tokens become top tokens, the bonus would be ${decimal(region.bonusIfAbsent)}.`,
  ];
}
