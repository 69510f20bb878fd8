import { earningsWith } from "../../method/bonus";
import { MASKED, packCounts, stretchesWhere, underRules, type TokenRange } from "../../method/filters";
import { activeNoiseKinds, markedByAny, NOISE_KINDS, NOISE_RULES, type NoiseKind } from "../../method/noise/marks";
import { rememberLast } from "../../method/remember";
import type { GroupAnalysis, ScoredTrace } from "../../runs/analysis";
import { bonusKeepingIn, isIn } from "./spans";

/** One piece of noise, such as a code block or a loop. */
export interface NoiseRegion extends TokenRange {
  kind: NoiseKind;
  /** How many of the top tokens lie in it. Noise is dropped later, so no other tokens take their place. */
  places: number;
}

export interface RegionEffect {
  ruleIsOn: boolean;
  bonusIfDropped: number;
  bonusIfKept: number;
  /** As if its tokens were not in the response: other tokens become top tokens, and the length shrinks. */
  bonusIfAbsent: number;
}

function rangesOf(kind: NoiseKind, marks: readonly unknown[]): TokenRange[] {
  if (!NOISE_RULES[kind].isBlock) return stretchesWhere(marks.length, (token) => marks[token]);
  const ranges: TokenRange[] = [];
  marks.forEach((block, token) => {
    // A block is still one where a rule spares some of its lines.
    const last = ranges.at(-1);
    if (block && last && block === marks[last.start]) last.end = token + 1;
    else if (block) ranges.push({ start: token, end: token + 1 });
  });
  return ranges;
}

/** In the order of the response. What is masked whole is left out, since no filter sees it. */
export function noiseRegions({ scored: { noise, runLengths, decisions } }: ScoredTrace): NoiseRegion[] {
  return NOISE_KINDS.flatMap((kind) =>
    rangesOf(kind, noise[kind])
      .filter(({ start, end }) => decisions.slice(start, end).some((decision) => decision !== "masked"))
      .map((range) => ({
        ...range,
        kind,
        places: runLengths.subarray(range.start, range.end).filter((run, at) => run && noise[kind][range.start + at])
          .length,
      })),
  ).sort((a, b) => a.start - b.start);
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

const droppedAsNoise = rememberLast(({ scored }: ScoredTrace, { settings }: GroupAnalysis) =>
  markedByAny(scored.noise, activeNoiseKinds(settings), scored.decisions.length),
);

function bonusIfAbsent({ start, end }: TokenRange, trace: ScoredTrace, group: GroupAnalysis): number {
  const counts = packCounts(underRules(trace.measurement, group.settings).inverseCounts);
  return earningsWith(counts.slice().fill(MASKED, start, end), droppedAsNoise(trace, group), group.settings).bonus;
}

export function effectOfRegion(region: NoiseRegion, trace: ScoredTrace, group: GroupAnalysis): RegionEffect {
  const { decisions, noise } = trace.scored;
  const keptElsewhere = (token: number): boolean =>
    decisions[token] === "kept" && !(isIn(region, token) && noise[region.kind][token]);
  return {
    ruleIsOn: activeNoiseKinds(group.settings).includes(region.kind),
    bonusIfDropped: bonusKeepingIn(region, trace, group.settings, keptElsewhere),
    bonusIfKept: bonusKeepingIn(region, trace, group.settings, keptIfSpared(region, trace, group)),
    bonusIfAbsent: bonusIfAbsent(region, trace, group),
  };
}
