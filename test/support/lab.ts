/**
 * A run small enough to work out by hand, with top = 0.5.
 *
 * Trace 1 has 20 tokens and Σu = 9.45. Its ten top tokens are " a new idea" (2.4), three of a code block (3.3), a lone
 * "So" (0.95) and " is four then" (1.8). So B = √(4.2 / 20). The other three have B = 0.2, 0.3 and 0.4.
 */
export const measured = (pairs, fields = {}) => ({
  response: pairs.map(([token]) => token).join(""),
  tokens: pairs.map(([token]) => token),
  inverse_counts: pairs.map(([, u]) => u),
  ...fields,
});

export const words = (count, u, stem = "w") =>
  Array.from({ length: count }, (_, index) => [` ${stem}${"abcdefghijklmnopqrstuvwxyz"[index % 26]}${index}`, u]);

const FIRST = [
  ...[
    ["Try", 0.1],
    [" a", 0.9],
    [" new", 0.8],
    [" idea", 0.7],
    [".\n", 0.1],
  ],
  ...[
    ["```python\n", 1],
    ["x", 1.2],
    [" = 1\n", 1.1],
    ["```\n", 0.1],
  ],
  ...[
    ["So", 0.95],
    [" it", 0.1],
    [" is", 0.6],
    [" four", 0.6],
    [" then", 0.6],
  ],
  ...words(6, 0.1),
];

const shared = { group: "lab", step: 100, prompt: "What is 2 + 2?", answer: "4" };

export const LAB = [
  measured(FIRST, {
    ...shared,
    reward: 1,
    rewards: { format: 0.25 },
    merci: { log_probs: FIRST.map((_, index) => -index / 10), entropies: FIRST.map((_, index) => 2 - index / 10) },
  }),
  ...[
    [1, 0.08],
    [0, 0.18],
    [0, 0.32],
  ].map(([reward, u]) => measured([...words(10, u), ...words(10, 0.01, "v")], { ...shared, reward })),
  ...[0.5, 0.72].map((u) =>
    measured(words(40, u, "needle"), { ...shared, group: "=1+1", prompt: "Other", answer: "@x", reward: 0 }),
  ),
];
