/** The kinds of section, with the name and the colour that every view gives them. */
export type SectionKind = "solve" | "check" | "other-way" | "answer";

export const SECTION_KINDS: readonly SectionKind[] = ["solve", "check", "other-way", "answer"];

export const SECTION_NAMES: Record<SectionKind, string> = {
  solve: "Solving",
  check: "Checking",
  "other-way": "Trying another way",
  answer: "Answer",
};

/** From Okabe and Ito's palette for colour-blind readers. Orange is left to novelty. */
export const SECTION_COLOURS: Record<SectionKind, string> = {
  solve: "#999999",
  check: "#56b4e9",
  "other-way": "#cc79a7",
  answer: "#009e73",
};
