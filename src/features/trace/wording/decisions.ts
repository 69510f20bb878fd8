/** What the filters did with one token, and why. */
import { compact, counted, excerpt } from "../../../common/text";
import { rankOfToken, type Decision } from "../../../method/filters";
import { forEveryKind, markRules } from "../../../method/noise/marks";
import { recordedRules } from "../../../method/noise/user-rules";
import type { Settings } from "../../../method/settings";
import type { ScoredTrace } from "../../../runs/analysis";
import { NOISE_WORDS, wordsAt } from "./noise";

export const VERDICTS: Record<Decision, string> = {
  kept: "Kept",
  percentile: "Dropped by the percentile filter",
  coherence: "Dropped by the coherence filter",
  ...forEveryKind((kind) => NOISE_WORDS[kind].verdict),
  masked: "Masked",
};

export function reasonFor(trace: ScoredTrace, token: number, settings: Settings): string {
  const { scored, measurement } = trace;
  const rule = markRules(measurement.tokens, settings.rules).mask?.[token];
  const earlier = markRules(measurement.tokens, recordedRules(trace.trace.merci?.masked_by)).mask?.[token];
  const decision = scored.decisions[token]!;
  const top = `the most novel ${compact(100 * settings.top)}% of the tokens`;
  const stretch = scored.runLengths[token]!;
  switch (decision) {
    case "masked":
      if (rule) return `your rule "${excerpt(rule.name, 60)}" masks it, so it is no part of the bonus or the length`;
      if (earlier)
        return `the rule "${excerpt(earlier.name, 60)}" masked it when this run was scored, so it has no novelty. Score the run again to include it`;
      return "the policy did not write it, the trainer masked it out, or it is the stop token, so it is neither scored nor counted";
    case "percentile":
      return `it ranks ${rankOfToken(measurement, scored, token) + 1} by novelty, and only the first ${scored.budget} (${top}) are top tokens`;
    case "coherence":
      return `it is a top token (among ${top}), but its stretch has only ${counted(stretch, "token")}, and a stretch needs ${settings.minRun}`;
    case "kept":
      return `it is a top token (among ${top}) in a stretch of ${stretch}, so it adds to the bonus`;
    default:
      return wordsAt(decision, trace, token, settings.repeatWindow).reason;
  }
}
