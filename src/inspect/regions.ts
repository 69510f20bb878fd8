import { counted, decimal, excerpt } from "../common/text";
import { traceBonus } from "../merci/bonus";
import { stretchesWhere, type TokenRange } from "../merci/filters";
import { activeNoiseKinds, type NoiseKind } from "../merci/noise/marks";
import type { RareCharacter, Rarity } from "../merci/noise/rare";
import type { GroupAnalysis, ScoredTrace } from "../runs/analysis";
import { isIn, outcomeKeeping, textOf } from "./spans";

const RARITIES: Record<Rarity, string> = {
  replacement: "the replacement character for broken text",
  "private-use": "a private-use character",
  unassigned: "an unassigned character",
  control: "a control character",
  emoji: "an emoji",
  "foreign-script": "a letter of a script that is foreign to this trace",
};

/** One code block, loop, or run of rare characters. */
export interface NoiseRegion extends TokenRange {
  kind: NoiseKind;
  /** How many of the percentile filter's places its tokens hold. Noise is dropped later, so prose cannot have them. */
  places: number;
}

export interface WeighedRegion extends NoiseRegion {
  /** What was detected, and why. */
  description: string;
  ruleIsOn: boolean;
  bonusIfDropped: number;
  bonusIfKept: number;
  /** As if its tokens were not in the response: prose gets the places, and the length shrinks. */
  bonusIfAbsent: number;
}

export function describeRare({ codePoint, rarity }: RareCharacter): string {
  return `U+${codePoint.toString(16).toUpperCase().padStart(4, "0")} is ${RARITIES[rarity]}`;
}

/** Two blocks that touch are still two. */
function codeRanges({ scored: { noise } }: ScoredTrace): TokenRange[] {
  const ranges: TokenRange[] = [];
  noise.code.forEach((block, token) => {
    if (block && block === noise.code[token - 1]) ranges.at(-1)!.end++;
    else if (block) ranges.push({ start: token, end: token + 1 });
  });
  return ranges;
}

/** In the order of the response. */
export function noiseRegions(trace: ScoredTrace): NoiseRegion[] {
  const { noise, runLengths } = trace.scored;
  const marked = (kind: NoiseKind): TokenRange[] => stretchesWhere(runLengths.length, (token) => noise[kind][token]);
  const regions = (kind: NoiseKind, ranges: TokenRange[]): NoiseRegion[] =>
    ranges.map((range) => ({
      ...range,
      kind,
      places: runLengths.subarray(range.start, range.end).filter(Boolean).length,
    }));
  return [
    ...regions("code", codeRanges(trace)),
    ...regions("repetition", marked("repetition")),
    ...regions("rare", marked("rare")),
  ].sort((a, b) => a.start - b.start);
}

function describe({ kind, start }: NoiseRegion, trace: ScoredTrace, { settings }: GroupAnalysis): string {
  const { noise } = trace.scored;
  if (kind === "rare") return `Rare: ${describeRare(noise.rare[start]!)}`;
  if (kind === "code") {
    const { tag, closed } = noise.code[start]!;
    return `Code: ${tag ? `tagged ${excerpt(tag, 30)}` : "no tag"}${closed ? "" : ", never closed"}`;
  }
  const window = noise.repetition[start]!;
  const text = excerpt(textOf(trace, { start: window.start, end: window.start + settings.repeatWindow }), 40);
  return `Loop: “${text}” stood ${counted(window.timesBefore, "time")} before, first at token ${window.firstStart + 1}`;
}

/** Whether a token would be kept if this region's own rule spared it. */
export function keptIfSpared(
  region: NoiseRegion,
  trace: ScoredTrace,
  { settings }: GroupAnalysis,
): (token: number) => boolean {
  const { decisions, noise } = trace.scored;
  const others = activeNoiseKinds(settings).filter((kind) => kind !== region.kind);
  return (token) =>
    decisions[token] === "kept" ||
    (decisions[token] === region.kind && isIn(region, token) && !others.some((kind) => noise[kind][token]));
}

export function weighRegion(region: NoiseRegion, trace: ScoredTrace, group: GroupAnalysis): WeighedRegion {
  const keptElsewhere = (token: number): boolean => trace.scored.decisions[token] === "kept" && !isIn(region, token);
  return {
    ...region,
    description: describe(region, trace, group),
    ruleIsOn: activeNoiseKinds(group.settings).includes(region.kind),
    bonusIfDropped: outcomeKeeping(trace, group, keptElsewhere).bonus,
    bonusIfKept: outcomeKeeping(trace, group, keptIfSpared(region, trace, group)).bonus,
    bonusIfAbsent: traceBonus(trace.measurement, group.settings, region).bonus,
  };
}

/** In a few words: "python block: 7 tokens dropped". */
export function headlineOf({ kind, start, end, ruleIsOn }: WeighedRegion, { scored }: ScoredTrace): string {
  const names = {
    code: `${excerpt(scored.noise.code[start]?.tag || "code", 10)} block`,
    repetition: "loop",
    rare: "rare text",
  };
  const dropped = scored.decisions.slice(start, end).filter((decision) => decision === kind).length;
  return `${names[kind]}: ${ruleIsOn ? `${counted(dropped, "token")} dropped` : "its rule is off"}`;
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
