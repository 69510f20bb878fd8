/** The product's words. Hovers show these meanings, and docs/glossary.md gives the same ones. */
export const TERMS = {
  trace: "One response that the policy wrote to a prompt, with its reward.",
  group: "The traces that were sampled for one prompt at one step. Advantages compare the traces of a group.",
  run: "The traces that you opened together: one file, or all the steps of a training run.",
  novelty:
    "How new a token is in its context. It is near 1 if nothing like it was counted before, and about 1 / (1 + N) if its like was counted N times. The paper calls it the inverse count, and formulas call it u.",
  "top tokens": "The most novel tokens of a response, 30% of them by default. The percentile filter drops all others.",
  stretch:
    "Top tokens that follow each other with no gap. The coherence filter drops a stretch that is too short, which by default is one of fewer than 3 tokens.",
  noise: "Code, tool output, loops and rare characters. They often look novel, so the noise filter drops them.",
  kept: "A token is kept if it passes all three filters. Only kept tokens add to the bonus.",
  span: "Kept tokens that follow each other with no gap.",
  masked:
    "A token is masked if the policy did not write it, or if the trainer or one of your rules leaves it out. It is no part of the bonus or of the length.",
  bonus:
    "One number for how novel a trace is: the square root of its kept tokens' total novelty divided by its length. Formulas call it B.",
  exploration:
    "How far a trace's bonus is above the mean of its group, in standard deviations. It is 0 at and below the mean.",
  advantage: "GRPO's advantage: how much better a trace's reward is than the others in its group.",
  "shaped advantage":
    "The advantage that MERCI trains on: GRPO's advantage plus the weight γ times the exploration, up to the clip.",
  clip: "The limit on what the bonus may add: the fraction α of the advantage's size. An advantage of 0 therefore stays 0.",
  winner: "A trace whose bonus is above the mean of its group.",
  luck: "The part of a bonus that would change if the head were made again from another sample of rollouts.",
  backbone:
    "The model whose hidden states are counted. It is usually the checkpoint that training started from, and it stays fixed.",
  head: "A stored count of the backbone's hidden states, or of wording only. It gives each token its novelty. The paper's Coin Flipping Network is one kind.",
  visit: "One token's hidden state or wording, as counted by a head.",
  collapse: "A lasting fall in how much the traces of a prompt differ from each other.",
  note: "What you wrote on a trace, or on a part of one. Words that start with # are its tags.",
  "what-if": "Settings that you are trying out. Every view follows them, and nothing is saved until you choose Save.",
} as const;

export type Term = keyof typeof TERMS;

/** A researcher knows these, and marking them in every sentence would bury the others. */
const FAMILIAR: Term[] = ["trace", "group", "run", "advantage", "note"];
const NAMES = (Object.keys(TERMS) as Term[]).filter((term) => !FAMILIAR.includes(term));
/** What stands in curly quotes is the user's. */
const TERM = new RegExp(`“[^”]*”|\\b(${NAMES.join("|").replace("top tokens", "top tokens?")})(?:e?s)?\\b`, "gi");

/** Where a sentence of ours uses a term, and what that means. */
export function termsIn(text: string): { start: number; end: number; term: Term; meaning: string }[] {
  return [...text.matchAll(TERM)].flatMap(({ 0: found, 1: name, index: start }) => {
    const term = name && NAMES.find((one) => one.startsWith(name.toLowerCase()));
    return term ? { start, end: start + found.length, term, meaning: TERMS[term] } : [];
  });
}
