/** Groups one prompt's responses by how they go about it: the numbers that they work out, and the words that they use. */
import { greatest, range } from "d3-array";
import { sum } from "../../method/statistics";

/** Chosen on the first half of GSM8K's example solutions; bench/diagnosis.mts reports on the second. */
const TUNING = { numbersWeight: 0.8, threshold: 0.6, numbersKept: 5 };
const TERMS_NAMED = 4;

const NUMBER = /(?<![\w.^_])\d+(?:,\d{3}(?!\d))*(?:\.\d+)?/g;
const LIST_MARK = /^\W{0,6}(?:step|case)? ?\d+[.):](?!\d)/gim;
const WORD = /\\?\p{L}{4,}/gu;

/** They tell two responses apart no better than chance, and would make poor names. */
const FILLERS = new Set(
  "about after also another because becomes been before being both cannot could does each from given gives have here however into just less like means more must need only other same should since some such take taken than that their them then there therefore these they this those through thus using very want were what when where which while will with would".split(
    " ",
  ),
);

interface Features {
  numbers: Set<string>;
  words: Set<string>;
}

const numbersIn = (text: string): string[] =>
  (text.replace(LIST_MARK, "").match(NUMBER) ?? []).map((number) => String(Number(number.replaceAll(",", ""))));
const wordsIn = (text: string): string[] => (text.toLowerCase().match(WORD) ?? []).filter((word) => !FILLERS.has(word));

function featuresOf(response: string, given: ReadonlySet<string>): Features {
  const counts = new Map<string, number>();
  for (const number of numbersIn(response)) if (!given.has(number)) counts.set(number, (counts.get(number) ?? 0) + 1);
  // A long response mentions many numbers in passing, and comes back to those that its route depends on.
  const numbers = [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, TUNING.numbersKept)
    .map(([number]) => number);
  return { numbers: new Set(numbers), words: new Set(wordsIn(response).filter((word) => !given.has(word))) };
}

function jaccard(a: ReadonlySet<string>, b: ReadonlySet<string>): number | null {
  let shared = 0;
  for (const term of a) if (b.has(term)) shared++;
  return a.size + b.size === 0 ? null : shared / (a.size + b.size - shared);
}

function likeness(a: Features, b: Features): number {
  const { numbersWeight } = TUNING;
  const [numbers, words] = [jaccard(a.numbers, b.numbers), jaccard(a.words, b.words)];
  return numbers === null || words === null
    ? (numbers ?? words ?? 1)
    : numbersWeight * numbers + (1 - numbersWeight) * words;
}

/** Joins the two sets that are most alike on average, for as long as that is enough. */
function cluster(alike: readonly (readonly number[])[], threshold: number): number[][] {
  const links = alike.map((row) => [...row]);
  const sets = alike.map((_, at) => [at]);
  for (let open = range(sets.length); ;) {
    let [best, first, second] = [threshold, -1, -1];
    for (const a of open) {
      for (const b of open) {
        if (b >= a) break;
        if (links[a]![b]! >= best) [best, first, second] = [links[a]![b]!, b, a];
      }
    }
    if (first < 0) return open.map((at) => sets[at]!.sort((a, b) => a - b));
    const share = sets[first]!.length / (sets[first]!.length + sets[second]!.length);
    for (const other of open)
      links[first]![other] = links[other]![first] =
        share * links[first]![other]! + (1 - share) * links[second]![other]!;
    sets[first]!.push(...sets[second]!);
    open = open.filter((at) => at !== second);
  }
}

export interface Approach {
  /** Places in the list of responses. */
  members: number[];
  /** The member that is most like the others. */
  example: number;
  /** What its members have and the other responses mostly lack. */
  numbers: string[];
  words: string[];
}

function typicalTerms(all: readonly Set<string>[], members: readonly number[], leastLead: number): string[] {
  const share = (term: string, among: readonly Set<string>[]): number =>
    among.filter((terms) => terms.has(term)).length / (among.length || 1);
  const [own, others] = [members.map((at) => all[at]!), all.filter((_, at) => !members.includes(at))];
  return [...new Set(own.flatMap((terms) => [...terms]))]
    .filter((term) => share(term, own) > 0.5)
    .map((term) => ({ term, lead: share(term, own) - share(term, others) }))
    .filter(({ lead }) => lead >= leastLead)
    .sort((a, b) => b.lead - a.lead)
    .slice(0, TERMS_NAMED)
    .map(({ term }) => term);
}

/** The largest first. A response that is like no other is an approach of its own, and has no terms. */
export function approachesOf(prompt: string, responses: readonly string[]): Approach[] {
  const given = new Set([...numbersIn(prompt), ...wordsIn(prompt)]);
  const features = responses.map((response) => featuresOf(response, given));
  const alike = features.map((a) => features.map((b) => likeness(a, b)));
  return cluster(alike, TUNING.threshold)
    .sort((a, b) => b.length - a.length)
    .map((members) => ({
      members,
      example: greatest(members, (one: number) => sum(members.map((other) => alike[one]![other]!)))!,
      numbers:
        members.length > 1
          ? typicalTerms(
              features.map(({ numbers }) => numbers),
              members,
              -1,
            )
          : [],
      words:
        members.length > 1
          ? typicalTerms(
              features.map(({ words }) => words),
              members,
              0.4,
            )
          : [],
    }));
}
