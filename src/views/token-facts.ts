import { compact, excerpt } from "../common/text";
import { NOISE_WORDS, wordsAt } from "../inspect/noise-words";
import { rankOfToken, type Decision } from "../merci/filters";
import { pseudoCount } from "../merci/inverse-count";
import { forEveryKind, markRules, NOISE_KINDS } from "../merci/noise/marks";
import type { Settings } from "../merci/settings";
import { tokenAdvantage, type GroupAnalysis, type ScoredTrace } from "../runs/analysis";
import { perToken } from "./display";

const VERDICTS: Record<Decision, string> = {
  kept: "Kept",
  percentile: "Dropped by the percentile filter",
  coherence: "Dropped by the coherence filter",
  ...forEveryKind((kind) => NOISE_WORDS[kind].verdict),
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

function reasonFor(trace: ScoredTrace, token: number, settings: Settings): string {
  const { scored, measurement } = trace;
  const rule = markRules(measurement.tokens, settings.rules).mask?.[token];
  const decision = scored.decisions[token]!;
  const top = `the top ${compact(100 * settings.top)}% by u`;
  const run = scored.runLengths[token]!;
  switch (decision) {
    case "masked":
      if (rule) return `your rule "${excerpt(rule.name, 60)}" masks it, so it is no part of the bonus or the length`;
      return "the policy did not write it, the trainer masked it out, or it is the stop token, so it is neither scored nor counted";
    case "percentile":
      return `it ranks ${rankOfToken(measurement, scored, token) + 1}, and ${top} ends at rank ${scored.budget}`;
    case "coherence":
      return `it is in ${top}, but in a run of only ${run}, and runs need ${settings.minRun}`;
    case "kept":
      return `it is in ${top} and in a run of ${run}, so it adds to the bonus`;
    default:
      return wordsAt(decision, trace, token, settings.repeatWindow).reason;
  }
}

function figuresFor(trace: ScoredTrace, group: GroupAnalysis, token: number): TokenFacts["figures"] {
  const { scored, measurement } = trace;
  const { merci } = trace.trace;
  const u = measurement.inverseCounts[token];
  if (u == null || scored.decisions[token] === "masked") return [];
  const visits = pseudoCount(u, merci?.head?.offset ?? 0);
  const rank = rankOfToken(measurement, scored, token);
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
    reason: reasonFor(trace, token, group.settings),
    alsoMarked: NOISE_KINDS.filter((kind) => kind !== decision && scored.noise[kind][token]).map(
      (kind) => `Also marked as ${kind}: ${wordsAt(kind, trace, token, group.settings.repeatWindow).reason}`,
    ),
  };
}
