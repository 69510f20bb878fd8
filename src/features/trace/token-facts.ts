import { compact } from "../../common/text";
import { rankOfToken } from "../../method/filters";
import { pseudoCount } from "../../method/inverse-count";
import { NOISE_KINDS } from "../../method/noise/marks";
import { tokenAdvantage, type GroupAnalysis, type ScoredTrace } from "../../runs/analysis";
import { reasonFor, VERDICTS } from "./wording/decisions";
import { NOISE_WORDS, wordsAt } from "./wording/noise";
import { perToken } from "./display";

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
    ["Novelty", compact(u)],
    ["Times seen before", Number.isFinite(visits) ? compact(visits) : "∞"],
    ["Novelty percentile", `${percentile} (rank ${rank + 1} of ${scored.length})`],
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
      (kind) =>
        `Also marked as ${NOISE_WORDS[kind].noun}: ${wordsAt(kind, trace, token, group.settings.repeatWindow).reason}`,
    ),
  };
}
