import type { Decision } from "../merci/filters";
import { NOISE_KINDS } from "../merci/noise/marks";
import { filtered } from "../runs/analysis";
import type { Summariser } from "../runs/summaries";
import { SURVEY, surveyBrief, type ScannedSurvey, type SurveyBrief } from "./survey";

/** A decision is packed as its place here. */
export const DECISIONS: readonly Decision[] = ["percentile", "kept", "coherence", "masked", ...NOISE_KINDS];

export interface DecidedGroup {
  survey: ScannedSurvey;
  /** A byte for each token of each trace; null for an unscored one. */
  decisions: (Uint8Array | null)[];
}

function pack(decisions: readonly Decision[]): Uint8Array {
  const packed = new Uint8Array(decisions.length);
  for (let token = 0; token < packed.length; token++) {
    if (decisions[token] !== "percentile") packed[token] = DECISIONS.indexOf(decisions[token]!);
  }
  return packed;
}

/** A survey with each token's decision. */
export const DECIDED: Summariser<DecidedGroup, SurveyBrief & { packed: Uint8Array | null }> = {
  name: "decisions",
  isTransient: true,
  ofTrace(trace, settings) {
    const analysed = filtered(trace, settings);
    return { ...surveyBrief(analysed, settings), packed: analysed.scored && pack(analysed.scored.decisions) };
  },
  bytesOf: (brief) => SURVEY.bytesOf(brief) + (brief.packed?.length ?? 0),
  ofGroup: (briefs, step, settings) => ({
    survey: SURVEY.ofGroup(briefs, step, settings),
    decisions: briefs.map(({ packed }) => packed),
  }),
};
