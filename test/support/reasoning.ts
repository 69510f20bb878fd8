/** A short reasoning trace with every kind of section, a paragraph to each item. */
export const REASONING = [
  "<think>\nWe need the number of pairs on two lines. The first line has 51 points, and the second has 67 points.\n\n",
  "Adding them up, I think the answer is 118.\n\n",
  "Let me double-check for points that were counted twice. The origin lies on both lines, so the total is 118 - 1 = 117.\n\n",
  "Alternatively, count the points apart from the origin. There are 50 and 66 of them, and then the origin itself.\n\n",
  "Let me verify the ends of each line, which are both inside the square.\n\n",
  "</think>\n\nThere are \\boxed{117} pairs.",
];
