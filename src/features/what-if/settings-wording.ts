import type { Settings } from "../../method/settings";

/** What the interface calls each setting, and what a hover says of it. */
export const SETTING_WORDS: Record<keyof Settings, [label: string, meaning: string]> = {
  preset: ["Preset", "The paper's settings for maths or for SQL. Choosing one also sets the share of top tokens."],
  top: ["Top tokens", "The share of a response's tokens, most novel first, that pass the percentile filter."],
  minRun: ["Shortest stretch", "The fewest top tokens in a row that pass the coherence filter."],
  gamma: ["Weight γ", "How much a trace's exploration counts when it is added to its advantage."],
  alpha: ["Clip α", "The most that the bonus may add, as a fraction of the advantage's size."],
  bonusFor: ["Bonus for", "Whether the bonus may raise all answers, as in the paper, or only the right ones."],
  gammaSchedule: ["γ falls with the step", "Lowers the weight along a cosine, to a tenth by step 200."],
  noiseFilter: ["Noise filter", "Drops code, tool output, loops and rare characters, which often look novel."],
  codeFilter: ["Code filter", "Drops code in fences, and in tags such as <tool_call>."],
  toolFilter: ["Tool filter", "Drops tool output that was scored without a mask."],
  repetitionFilter: ["Loop filter", "Drops text that the response repeats."],
  rareFilter: ["Rare character filter", "Drops characters that are foreign to the response."],
  offTopicFilter: [
    "Off-topic filter",
    "Drops sentences that share next to no words with the prompt or the working. It is not in the paper.",
  ],
  repeatWindow: ["Loop length", "How many tokens in a row must repeat to count as a loop."],
  repeatCount: ["Loop repeats", "How often those tokens must have come before."],
  scriptShare: [
    "Rare script",
    "A script, such as Cyrillic, is rare in a trace where it has less than this share of the letters.",
  ],
  length: ["Divide by", "Whether the bonus is divided by all of the response's tokens, or by the kept ones."],
  estimator: [
    "Estimator",
    "How advantages are computed from rewards. With auto, logged advantages are used where there are some.",
  ],
  ablation: ["Ablation", "One of the paper's variants of the method."],
  answerTags: ["Answer tags", "The tags around a final answer."],
  correctAt: ["Right from", "The reward from which a trace counts as right. Unset, that is worked out from the run."],
  rules: ["Your rules", "Rules that you made, which drop, mask or spare text."],
};

export function settingLabels(names: readonly (keyof Settings)[]): string {
  return names.map((name) => SETTING_WORDS[name][0].replace(/^[A-Z]/, (first) => first.toLowerCase())).join(", ");
}
