const FILLER = "Let me think about what is asked here.\n\n".repeat(60);

const solution = (step, answer) =>
  `${FILLER}The boxes hold 6 * 8 = 48 pens.\n\n${step}\n\n${FILLER}The answer is \\boxed{${answer}}.`;

/** Three solutions that take the broken pens away, and one that adds them. */
export const PENS = [1, 1, 0, 1].map((reward) => ({
  group: "pens",
  prompt: "There are 6 boxes of 8 pens, and 5 pens are broken. Each good pen sells for $2. What do they earn?",
  response: reward
    ? solution("Without the broken ones, 48 - 5 = 43 are left.\n\nThey earn 43 * 2 = 86.", 86)
    : solution("With the broken ones, there are 48 + 5 = 53.\n\nThey earn 53 * 2 = 106.", 106),
  reward,
}));
