/** Hover texts for the tables of the overview and of a prompt's page. */
import type { TEXT_KINDS } from "./overview/text-kinds";

export const ANSWERS_MEANING =
  "The commonest final answers. “27 ×5 ✓” means that 5 traces answered 27, and that all 5 count as right.";

export const TEXT_KIND_MEANINGS: Record<(typeof TEXT_KINDS)[number], string> = {
  prose: "Words and punctuation outside formulas, tags and code.",
  maths: "Formulas and operators, apart from their digits.",
  numbers: "Digits, inside formulas too, but not inside code.",
  tags: "Markup such as <think> or <answer>.",
  code: "Code blocks.",
};

/** By heading, for the phrases that raised advantages most. */
export const PHRASE_COLUMN_MEANINGS = {
  Phrase: "The span of kept tokens that added most to an advantage in its group.",
  Groups: "The number of groups in which this phrase was that span.",
  Added: "The phrase's share of what the bonus added to its trace's advantage, summed over those groups.",
};

/** By heading, for one prompt's groups. */
export const GROUP_COLUMN_MEANINGS = {
  Step: "The training step at which the group was sampled.",
  Answers: ANSWERS_MEANING,
  Right: "How many of the group's traces are right.",
  Overlap: "The share of four-word sequences that two responses of the group have in common.",
  Bonus: "The mean bonus of the group's scored traces.",
};
