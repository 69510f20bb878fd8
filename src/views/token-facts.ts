import { compact, counted, excerpt } from "../common/text";
import { describeRare } from "../inspect/regions";
import type { TraceBonus } from "../merci/bonus";
import type { Decision } from "../merci/filters";
import { pseudoCount } from "../merci/inverse-count";
import { NOISE_KINDS, type NoiseKind, type NoiseMarks } from "../merci/noise/marks";
import type { Settings } from "../merci/settings";
import { tokenAdvantage, type GroupAnalysis, type ScoredTrace } from "../runs/analysis";
import { perToken } from "./display";

const VERDICTS: Record<Decision, string> = {
  kept: "Kept",
  percentile: "Dropped by the percentile filter",
  coherence: "Dropped by the coherence filter",
  code: "Dropped as code",
  repetition: "Dropped as repetition",
  rare: "Dropped as a rare character",
  masked: "Masked",
};

/** All plain text. Tokens are numbered from 1. */
export interface TokenFacts {
  text: string;
  position: string;
  figures: [name: string, value: string][];
  verdict: string;
  reason: string;
  /** Noise that marks the token without deciding its fate. */
  alsoMarked: string[];
}

function noiseReason(kind: NoiseKind, marks: NoiseMarks, token: number, settings: Settings): string {
  if (kind === "code") {
    const { tag, closed } = marks.code[token]!;
    const block = tag ? `a fenced block tagged "${excerpt(tag, 60)}"` : "a fenced block with no tag";
    return `it lies in ${block}${closed ? "" : ", which is never closed"}`;
  }
  if (kind === "repetition") {
    const { firstStart, timesBefore } = marks.repetition[token]!;
    return (
      `it lies in a window of ${settings.repeatWindow} tokens that stood ${counted(timesBefore, "time")} before, ` +
      `first at token ${firstStart + 1}`
    );
  }
  return describeRare(marks.rare[token]!);
}

function reasonFor(scored: TraceBonus, token: number, settings: Settings): string {
  const decision = scored.decisions[token]!;
  const top = `the top ${compact(100 * settings.top)}% by u`;
  const run = scored.runLengths[token]!;
  switch (decision) {
    case "masked":
      return "the trainer masked it out, or it is the stop token, so it is neither scored nor counted";
    case "percentile":
      return `it ranks ${scored.ranks[token]! + 1}, and ${top} ends at rank ${scored.budget}`;
    case "coherence":
      return `it is in ${top}, but in a run of only ${run}, and runs need ${settings.minRun}`;
    case "kept":
      return `it is in ${top} and in a run of ${run}, so it adds to the bonus`;
    default:
      return noiseReason(decision, scored.noise, token, settings);
  }
}

function figuresFor(trace: ScoredTrace, group: GroupAnalysis, token: number): TokenFacts["figures"] {
  const { scored, measurement } = trace;
  const { merci } = trace.trace;
  const u = measurement.inverseCounts[token];
  if (u == null) return [];
  const visits = pseudoCount(u, merci?.head?.offset ?? 0);
  const rank = scored.ranks[token]!;
  // Rounded down, so that only the highest token is at 100.
  const percentile = Math.floor((100 * (scored.length - rank)) / scored.length);
  const whereKnown = Object.entries({
    "Log-probability": perToken(merci?.log_probs, trace)?.[token],
    Entropy: perToken(merci?.entropies, trace)?.[token],
    "Its own shaped advantage": tokenAdvantage(group, trace, token),
  });
  return [
    ["Inverse count u", compact(u)],
    ["Pseudo-count", Number.isFinite(visits) ? compact(visits) : "∞"],
    ["Percentile", `${percentile} (rank ${rank + 1} of ${scored.length})`],
    ...whereKnown.flatMap(([name, value]): TokenFacts["figures"] => (value == null ? [] : [[name, compact(value)]])),
  ];
}

export function tokenFacts(trace: ScoredTrace, group: GroupAnalysis, token: number): TokenFacts {
  const { scored, measurement } = trace;
  const decision = scored.decisions[token]!;
  return {
    text: measurement.tokens[token]!,
    position: `Token ${token + 1} of ${measurement.tokens.length}`,
    figures: figuresFor(trace, group, token),
    verdict: VERDICTS[decision],
    reason: reasonFor(scored, token, group.settings),
    alsoMarked: NOISE_KINDS.filter((kind) => kind !== decision && scored.noise[kind][token]).map(
      (kind) => `Also marked as ${kind}: ${noiseReason(kind, scored.noise, token, group.settings)}`,
    ),
  };
}
