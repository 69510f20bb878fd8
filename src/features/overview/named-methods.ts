/** Finds the first method that a response calls by its name, such as the quadratic formula. */

/** Each method's name, and the ways in which it is written. */
const METHODS: [name: string, written: string][] = [
  ["the quadratic formula", "quadratic formula"],
  ["prime factors", "prime factor\\w*"],
  ["factoring", "factoring(?! out)|factori[sz]ing"],
  ["completing the square", "complet(?:e|ing) the square"],
  [
    "polynomial division or the remainder theorem",
    "(?:polynomial(?: long)?|synthetic) division|(?:the )?(?<!chinese )remainder theorem",
  ],
  ["induction", "induction"],
  ["proof by contradiction", "(?:by|for) contradiction"],
  ["inclusion and exclusion", "(?:principle of )?inclusion[-– ]exclusion"],
  ["counting the complement", "complementary counting"],
  ["stars and bars", "stars and bars"],
  ["generating functions", "generating function"],
  ["a recurrence", "recurrence relation"],
  ["dynamic programming", "dynamic programming"],
  ["the AM-GM inequality", "AM[-–]GM|arithmetic mean[-–]geometric mean"],
  ["the Cauchy-Schwarz inequality", "Cauchy[-– ]Schwarz"],
  ["the triangle inequality", "triangle inequality"],
  ["the pigeonhole principle", "pigeonhole"],
  ["the law of sines", "law of sines|sine rule"],
  ["the law of cosines", "law of cosines|cosine rule"],
  ["Vieta's formulas", "Vieta"],
  ["Heron's formula", "Heron"],
  ["the shoelace formula", "shoelace"],
  ["the distance formula", "distance formula"],
  ["the change of base formula", "change[- ]of[- ]base"],
  ["similar triangles", "similar triangles"],
  ["Lagrange multipliers", "Lagrange multiplier"],
  ["relative speed", "(?:relative|combined) speed"],
];
const NOT_A_NAME = "following|same|above|previous|given|first|second|third|last|original|main";
/** Any other theorem, as "the binomial theorem" or "Fermat's little theorem". */
const THEOREM = `(?:the (?!(?:${NOT_A_NAME})\\b)[\\p{L}–-]+(?: remainder| root)?|\\p{L}+['’]s(?: little)?) theorem`;
const METHOD = new RegExp(
  `\\b(?:${[...METHODS.map(([, written]) => written), THEOREM].map((written) => `(${written})`).join("|")})`,
  "iu",
);

export interface NamedMethod {
  name: string;
  start: number;
}

export function firstMethodIn(response: string): NamedMethod | null {
  const match = METHOD.exec(response);
  if (!match) return null;
  return { name: METHODS[match.slice(1).findIndex(Boolean)]?.[0] ?? match[0], start: match.index };
}
