/** The phrases that became more or less common between two sets of responses. */
import { range } from "d3-array";
import { known, mean, sum } from "../../method/statistics";
import { commonPhrases, wordsIn, type Phrase, type Words } from "./common-phrases";
import { FUNCTION_WORDS } from "./function-words";
import { sharesFromLength } from "./phrase-length";
import { shiftedSubjects, subjectWords } from "./phrase-subjects";
import { canTestBetween, testBetweenPrompts, testWithinPrompts, type CellShares } from "./phrase-tests";

/** A phrase is tested if it occurs in this share of a side's responses, in at least so many, and for so many prompts. */
const RAREST = { share: 0.04, responses: 5, prompts: 3 };
const [LISTED, VARIANTS, EXAMPLES, CONTEXT] = [15, 4, 3, 70];
/** Two phrases that share words are one finding if this share of the responses with either has both. */
const TOGETHER = 0.5;
/** This much of a change has to be left once the responses' lengths are allowed for. */
const BEYOND_LENGTH = 1 / 3;

export interface Response {
  /** Its place in its run. */
  trace: number;
  text: string;
  question: string;
}

/** One prompt's responses, before and after. Either every prompt has both, or every prompt has only one of the two. */
export type PromptResponses = [Response[], Response[]];

export interface PhraseExample {
  side: 0 | 1;
  trace: number;
  /** The phrase as it stands there, and what is around it. */
  before: string;
  text: string;
  after: string;
}

export interface ChangedPhrase {
  phrase: string;
  /** The share of responses that have it, as a mean over prompts. */
  shares: [number, number];
  /** Overlapping phrases that changed along with it. */
  variants: string[];
  examples: PhraseExample[];
}

export interface PhraseChanges {
  /** Whether each prompt is compared with itself. */
  isPaired: boolean;
  /** On each side. */
  prompts: [number, number];
  responses: [number, number];
  /** The mean length, since longer responses hold more of every phrase. */
  characters: [number, number];
  /** Words that the prompts of one side have far more often. Only prompts that are alike in them are compared. */
  subjects: string[];
  /** Whether there are enough prompts for the test to find anything. */
  canTest: boolean;
  tested: number;
  /** How many passed, before they were merged and the list was cut. */
  found: number;
  rising: ChangedPhrase[];
  falling: ChangedPhrase[];
}

/** On each side, a cell for each prompt, which holds its responses. */
type Sides = [Response[][], Response[][]];

interface Document extends Response, Words {
  cell: number;
  side: 0 | 1;
}

interface Tested extends Phrase {
  byCell: CellShares;
  shares: [number, number];
  change: number;
}

const bySide = <Value>(make: (side: 0 | 1) => Value): [Value, Value] => [make(0), make(1)];

function contentWordsOf(
  { size, documents: [first], places: [place] }: Phrase,
  documents: readonly Document[],
): string[] {
  return known(documents[first!]!.spellings.slice(place, place! + size)).filter((word) => !FUNCTION_WORDS.has(word));
}

function withShares(phrase: Phrase, documents: readonly Document[], sizes: [number[], number[]]): Tested {
  const byCell = new Map<number, number>();
  const shares: [number, number] = [0, 0];
  for (const at of phrase.documents) {
    const { cell, side } = documents[at]!;
    const share = 1 / sizes[side][cell - side * sizes[0].length]!;
    byCell.set(cell, (byCell.get(cell) ?? 0) + share);
    shares[side] += share;
  }
  // Rounding keeps a sum of fractions from ending just beside 1.
  const [before, after] = bySide((side) => Number((shares[side] / sizes[side].length).toFixed(12)));
  return { ...phrase, byCell, shares: [before, after], change: after - before };
}

/** The phrases that changed by more than chance, their length and the words of their own prompts explain. */
function testPhrases(sides: Sides, isPaired: boolean): { documents: Document[]; tested: number; found: Tested[] } {
  const [cells, split] = [sides.flat(), sides[0].length];
  const documents = cells.flatMap((own, cell) =>
    own.map((one): Document => ({ ...one, cell, side: cell < split ? 0 : 1, ...wordsIn(one.text) })),
  );
  const sizes = bySide((side) => sides[side].map(({ length }) => length));
  const promptsWith = ({ byCell }: Tested): number =>
    isPaired ? new Set([...byCell.keys()].map((cell) => cell % split)).size : byCell.size;
  const phrases = commonPhrases(documents, Math.max(RAREST.responses, RAREST.share * Math.min(...sizes.map(sum))))
    .filter((phrase) => contentWordsOf(phrase, documents).length > 0)
    .map((phrase) => withShares(phrase, documents, sizes))
    .filter((phrase) => promptsWith(phrase) >= Math.min(RAREST.prompts, split));
  const { changed, isAsSure } = (isPaired ? testWithinPrompts : testBetweenPrompts)(
    phrases.map(({ byCell }) => byCell),
    sizes,
  );

  const expectedOf = sharesFromLength(cells.map((own) => own.map(({ text }) => text.length)));
  const isBeyondLength = ({ documents: holders, byCell, change }: Tested): boolean => {
    const excess = expectedOf(holders.length).map((expected, cell) => (byCell.get(cell) ?? 0) - expected);
    const left = mean(excess.slice(split)) - mean(excess.slice(0, split));
    return left / change >= BEYOND_LENGTH && isAsSure(excess, Math.sign(change));
  };
  const subjects = subjectWords(cells.map(([first]) => first!.question));
  const echoesPrompt = (phrase: Tested): boolean => {
    const words = contentWordsOf(phrase, documents);
    const echoes = phrase.documents.filter((at) => words.every((word) => subjects[documents[at]!.cell]!.has(word)));
    return echoes.length > phrase.documents.length / 2;
  };
  const found = phrases.filter((phrase, at) => changed[at] && isBeyondLength(phrase) && !echoesPrompt(phrase));
  return { documents, tested: phrases.length, found };
}

function spellingOf({ size, documents: [first], places: [place] }: Phrase, documents: readonly Document[]): string {
  const { text, starts, ends } = documents[first!]!;
  return text.slice(starts[place!], ends[place! + size - 1]).toLowerCase();
}

/** They overlap where, in most responses that have either, both first stand on the same words or side by side. */
function overlap(a: Phrase, b: Phrase): boolean {
  let together = 0;
  for (let [x, y] = [0, 0]; x < a.documents.length && y < b.documents.length;) {
    const gap = a.documents[x]! - b.documents[y]!;
    if (gap === 0 && a.places[x]! <= b.places[y]! + b.size && b.places[y]! <= a.places[x]! + a.size) together++;
    if (gap <= 0) x++;
    if (gap >= 0) y++;
  }
  return together >= TOGETHER * Math.min(a.documents.length, b.documents.length);
}

/** Each list starts with its largest change. Of two that are equal, the longer phrase says more. */
function merged(found: readonly Tested[]): Tested[][] {
  const lists: Tested[][] = [];
  const points = ({ change }: Tested): number => Math.round(100 * Math.abs(change));
  for (const phrase of found.toSorted((a, b) => points(b) - points(a) || b.size - a.size).slice(0, 20 * LISTED)) {
    const own = lists.find((list) => list.some((other) => overlap(phrase, other)));
    if (own) own.push(phrase);
    else lists.push([phrase]);
  }
  return lists.slice(0, LISTED);
}

function examplesOf(
  { size, documents: holders, places, change }: Tested,
  documents: readonly Document[],
): PhraseExample[] {
  const side = change > 0 ? 1 : 0;
  const own = range(holders.length).filter((at) => documents[holders[at]!]!.side === side);
  const count = Math.min(EXAMPLES, own.length);
  return range(count).map((example) => {
    const at = own[Math.floor(((example + 0.5) * own.length) / count)]!;
    const { trace, text, starts, ends } = documents[holders[at]!]!;
    const [start, end] = [starts[places[at]!]!, ends[places[at]! + size - 1]!];
    return {
      side,
      trace,
      before: text.slice(Math.max(0, start - CONTEXT), start),
      text: text.slice(start, end),
      after: text.slice(end, end + CONTEXT),
    };
  });
}

export function changedPhrases(prompts: readonly PromptResponses[]): PhraseChanges {
  const isPaired = prompts.every((sides) => sides.every(({ length }) => length > 0));
  const all = bySide((side) => prompts.map((own) => own[side]).filter(({ length }) => length > 0));
  const shift = isPaired ? null : shiftedSubjects(bySide((side) => all[side].map(([first]) => first!.question)));
  const sides = bySide((side) => all[side].filter((_, at) => shift?.isAlike[side][at] ?? true));
  const counts = bySide((side) => sides[side].length);
  const canTest = isPaired ? counts[0] > 1 : canTestBetween(...counts);
  const { documents, tested, found } = canTest ? testPhrases(sides, isPaired) : { documents: [], tested: 0, found: [] };
  const listed = (sign: number): ChangedPhrase[] =>
    merged(found.filter(({ change }) => Math.sign(change) === sign)).map(([first, ...others]) => ({
      phrase: spellingOf(first!, documents),
      shares: first!.shares,
      variants: others.slice(0, VARIANTS).map((other) => spellingOf(other, documents)),
      examples: examplesOf(first!, documents),
    }));
  return {
    isPaired,
    prompts: counts,
    responses: bySide((side) => sides[side].flat().length),
    characters: bySide((side) => mean(sides[side].map((own) => mean(own.map(({ text }) => text.length)))) || 0),
    subjects: shift?.words ?? [],
    canTest,
    tested,
    found: found.length,
    rising: listed(1),
    falling: listed(-1),
  };
}
