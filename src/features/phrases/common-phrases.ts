/** Finds the phrases of one to three words that many texts have. */

const LONGEST = 3;
/** Keys of phrases stay small integers, which a Map is quickest with. */
const VOCABULARY = 2 ** 13;
/** Tags, closed or not, and the marks of code and of a final answer count as words, since a policy can learn or lose them. */
const WORD = /<[a-z_]{3,30}>|<\/[a-z_]{3,30}>?|```|####|\p{Script=Han}|\\?\p{L}+(?:['’]\p{L}+)?/gu;

/** A text cut into words. */
export interface Words {
  /** In lower case, or null at a break between phrases. */
  spellings: (string | null)[];
  starts: number[];
  ends: number[];
}

export interface Phrase {
  size: number;
  /** The documents that have it, in order, and at which word each first does. */
  documents: number[];
  places: number[];
}

export function wordsIn(text: string): Words {
  const [spellings, starts, ends]: [(string | null)[], number[], number[]] = [[], [], []];
  const add = (spelling: string | null, start: number, end: number): void => {
    spellings.push(spelling);
    starts.push(start);
    ends.push(end);
  };
  for (const { 0: word, index } of text.matchAll(WORD)) {
    const gap = index - (ends.at(-1) ?? index);
    // A tag is a phrase by itself.
    const isBesideTag = word.startsWith("<") || spellings.at(-1)?.startsWith("<");
    if (isBesideTag || gap > 1 || (gap === 1 && text[index - 1] !== " ")) add(null, index, index);
    // A single letter is a variable.
    add(
      /^[b-z]$/i.test(word) && word !== "I" ? null : word.toLowerCase().replace("’", "'"),
      index,
      index + word.length,
    );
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

/** Those that at least `fewest` of the documents have. */
export function commonPhrases(documents: readonly Words[], fewest: number): Phrase[] {
  let level = keepCommon(
    documents.map(({ spellings }) => spellings),
    1,
    fewest,
  );
  const [words, phrases] = [level.numbers, [...level.phrases]];
  for (let size = 2; size <= LONGEST; size++) {
    const keys = level.numbers.map((shorter, document) =>
      shorter.map((opening, place) => {
        const last = words[document]![place + size - 1] ?? -1;
        return opening < 0 || last < 0 ? null : opening * VOCABULARY + last;
      }),
    );
    level = keepCommon(keys, size, fewest);
    phrases.push(...level.phrases);
  }
  return phrases;
}
