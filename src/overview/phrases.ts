/** The phrases that became more or less common between two sets of responses to the same prompts. */
import { range } from "d3-array";
import { mean, standardDeviation, sum } from "../merci/statistics";
import { discoveries, normalTail, studentTail } from "./significance";

const LONGEST = 3;
/** A phrase is tested if this share of all responses has it, and at least this many. */
const RAREST = { share: 0.02, responses: 5 };
const [LISTED, VARIANTS, EXAMPLES, CONTEXT] = [15, 4, 3, 70];
/** Two phrases that share words are one finding if this share of the responses with either has both. */
const TOGETHER = 0.5;
/** Keys of phrases stay small integers, which a Map is quickest with. */
const VOCABULARY = 2 ** 13;
const WORD = /\p{Script=Han}|\\?\p{L}+(?:['’]\p{L}+)?/gu;

export interface Response {
  /** Its place in its run. */
  trace: number;
  text: string;
}

/** One prompt's responses, before and after. */
export type PairedResponses = [Response[], Response[]];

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
  prompts: number;
  responses: [number, number];
  /** The mean length, since longer responses hold more of every phrase. */
  characters: [number, number];
  tested: number;
  /** How many passed, before they were merged and the list was cut. */
  found: number;
  rising: ChangedPhrase[];
  falling: ChangedPhrase[];
}

interface Document extends Response {
  prompt: number;
  side: 0 | 1;
  starts: number[];
  ends: number[];
  /** Each word's number, or -1 where it is rare or is a break between phrases. */
  words: number[];
}

interface Phrase {
  size: number;
  /** The documents that have it, in order, and at which word each first does. */
  documents: number[];
  places: number[];
}

function wordsIn(text: string): Pick<Document, "starts" | "ends"> & { spellings: (string | null)[] } {
  const [spellings, starts, ends]: [(string | null)[], number[], number[]] = [[], [], []];
  const add = (spelling: string | null, start: number, end: number): void => {
    spellings.push(spelling);
    starts.push(start);
    ends.push(end);
  };
  for (const { 0: word, index } of text.matchAll(WORD)) {
    const gap = index - (ends.at(-1) ?? index);
    if (gap > 1 || (gap === 1 && text[index - 1] !== " ")) add(null, index, index);
    // A single letter is a variable.
    add(/^[b-z]$/i.test(word) && word !== "I" ? null : word.toLowerCase(), index, index + word.length);
  }
  return { spellings, starts, ends };
}

/** Numbers the keys that enough documents have, the commonest first, and gives each place its key's number or -1. */
function keepCommon<Key>(
  keys: readonly (readonly (Key | null)[])[],
  size: number,
  fewest: number,
): { phrases: Phrase[]; numbers: number[][] } {
  const byKey = new Map<Key, Phrase & { number: number }>();
  const entries = keys.map((own, document) =>
    own.map((key, place) => {
      if (key === null) return null;
      let phrase = byKey.get(key);
      if (!phrase) byKey.set(key, (phrase = { size, documents: [], places: [], number: -1 }));
      if (phrase.documents.at(-1) !== document) {
        phrase.documents.push(document);
        phrase.places.push(place);
      }
      return phrase;
    }),
  );
  const phrases = [...byKey.values()]
    .filter(({ documents }) => documents.length >= fewest)
    .sort((a, b) => b.documents.length - a.documents.length)
    .slice(0, VOCABULARY);
  phrases.forEach((phrase, number) => (phrase.number = number));
  return { phrases, numbers: entries.map((own) => own.map((phrase) => phrase?.number ?? -1)) };
}

function commonPhrases(pairs: readonly PairedResponses[]): { documents: Document[]; phrases: Phrase[] } {
  const read = pairs.flatMap((sides, prompt) =>
    sides.flatMap((own, side) => own.map((one) => ({ ...one, prompt, side: side as 0 | 1, ...wordsIn(one.text) }))),
  );
  const fewest = Math.max(RAREST.responses, RAREST.share * read.length);
  let level = keepCommon(
    read.map(({ spellings }) => spellings),
    1,
    fewest,
  );
  const documents = read.map((one, at) => ({ ...one, words: level.numbers[at]! }));
  const phrases = [...level.phrases];
  for (let size = 2; size <= LONGEST; size++) {
    const keys = level.numbers.map((shorter, document) =>
      shorter.map((opening, place) => {
        const last = documents[document]!.words[place + size - 1] ?? -1;
        return opening < 0 || last < 0 ? null : opening * VOCABULARY + last;
      }),
    );
    level = keepCommon(keys, size, fewest);
    phrases.push(...level.phrases);
  }
  return { documents, phrases };
}

interface Tested extends Phrase {
  shares: [number, number];
  change: number;
  chance: number;
}

/** A change has to stand out both from how the prompts differ and from the sampling of each one's responses. */
function test(phrase: Phrase, documents: readonly Document[], pairs: readonly PairedResponses[]): Tested {
  const counts = pairs.map((): [number, number] => [0, 0]);
  for (const at of phrase.documents) counts[documents[at]!.prompt]![documents[at]!.side]++;
  const [before, after] = ([0, 1] as const).map((side) =>
    counts.map((own, prompt) => own[side] / pairs[prompt]![side].length),
  ) as [number[], number[]];
  const changes = after.map((share, prompt) => share - before[prompt]!);
  const sampling = counts.map(([a, b], prompt) => {
    const [first, second] = [pairs[prompt]![0].length, pairs[prompt]![1].length];
    return ((a + b) * (first + second - a - b)) / (first * second * (first + second - 1));
  });
  const [change, prompts] = [mean(changes), pairs.length];
  const byPrompts = studentTail(
    Math.abs(change) / (standardDeviation(changes, "sample") / Math.sqrt(prompts)),
    prompts - 1,
  );
  const bySampling = change === 0 ? 1 : normalTail((Math.abs(change) * prompts) / Math.sqrt(sum(sampling)));
  return { ...phrase, shares: [mean(before), mean(after)], change, chance: 2 * Math.max(byPrompts, bySampling) };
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

export function changedPhrases(pairs: readonly PairedResponses[]): PhraseChanges {
  const { documents, phrases } = commonPhrases(pairs);
  const found = discoveries(
    phrases.map((phrase) => test(phrase, documents, pairs)),
    phrases.length,
  );
  const listed = (sign: number): ChangedPhrase[] =>
    merged(found.filter(({ change }) => Math.sign(change) === sign)).map(([first, ...others]) => ({
      phrase: spellingOf(first!, documents),
      shares: first!.shares,
      variants: others.slice(0, VARIANTS).map((other) => spellingOf(other, documents)),
      examples: examplesOf(first!, documents),
    }));
  const bySide = (figure: (responses: Response[][]) => number): [number, number] => [
    figure(pairs.map(([first]) => first)),
    figure(pairs.map(([, second]) => second)),
  ];
  return {
    prompts: pairs.length,
    responses: bySide((all) => all.flat().length),
    characters: bySide((all) => mean(all.map((own) => mean(own.map(({ text }) => text.length)))) || 0),
    tested: phrases.length,
    found: found.length,
    rising: listed(1),
    falling: listed(-1),
  };
}
