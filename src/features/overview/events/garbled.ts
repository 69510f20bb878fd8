/** Whether a response is language at all, and whether it is in its prompt's script. Neither needs a model. */
import { max, rollups } from "d3-array";
import { foreignScriptOf } from "../../../method/noise/scripts";

/** Latin, Greek, punctuation and mathematical signs lie outside these ranges. */
const MAY_BE_FOREIGN = /[\u0400-\u1cff\u2c00-\ud7ff\uf900-\ufdff]/;
const FOREIGN_RUN = /[\u0400-\u1cff\u2c00-\ud7ff\uf900-\ufdff]+/g;
const LETTER = /\p{L}/u;
/** What a decoder leaves of bytes that are no character. */
const BROKEN_CHARACTERS = /\ufffd(?:[^\ufffd]{0,200}\ufffd){4}/;
/** A quotation or a translation brings one new script. Salad brings several, in many scraps. */
const SALAD = { scraps: 4, perCharacter: 1 / 4000 };
/** Or it brings one, in many scraps that are stuck to Latin words. A policy that mixes two languages has a few. */
const STUCK = { fewest: 8, perCharacter: 1 / 300 };
const STUCK_TO_A_WORD = /[a-z]{3}[^\0-\u03ff\u1d00-\u2bff\u3000-\u303f\ud800-\uffff]{1,3} ?[a-z]{3}/gi;
/** Of the characters. A Han character says as much as several letters, so the share is low. */
const OTHER_SCRIPT_SHARE = 0.15;

const SMALL_WORDS = new Set(
  "the a an of to in on at by for with from as and or but so if then that this these it its is are was were be has have had not no we i you he she they can will let s t there each which what how".split(
    " ",
  ),
);
const WORD = /[a-z\u00c0-\u024f]+/g;
/** In characters, and in words. */
const [WINDOW, FEWEST_WORDS] = [400, 16];
/** In prose or code, half the words are small, are the prompt's, or were just used. */
const FAMILIAR_SHARE = 0.2;
const ENGLISH_SHARE = 0.1;

const wordsOf = (text: string): string[] => text.toLowerCase().match(WORD) ?? [];
const smallShare = (words: readonly string[]): number =>
  words.filter((word) => SMALL_WORDS.has(word)).length / words.length;

/** Each stretch of letters that are neither Latin nor Greek, with its script. */
function scrapsOf(text: string): { script: string; length: number }[] {
  return (text.match(FOREIGN_RUN) ?? []).flatMap((run) => {
    const letter = LETTER.exec(run)?.[0];
    const script = letter && foreignScriptOf(letter);
    return script ? { script, length: run.length } : [];
  });
}

/** Unrelated words in Latin letters. Only an English prompt is judged, since other languages repeat fewer words. */
function isWordSalad(passage: string, prompt: () => string): boolean {
  const words = wordsOf(passage);
  if (words.length < FEWEST_WORDS || smallShare(words) > FAMILIAR_SHARE) return false;
  const own = new Set(words.filter((word) => word.length > 2 && !SMALL_WORDS.has(word) && !/[^a-z]/.test(word)));
  if (own.size < (1 - FAMILIAR_SHARE) * words.length) return false;
  const asked = wordsOf(prompt());
  for (const word of asked) own.delete(word);
  return own.size >= (1 - FAMILIAR_SHARE) * words.length && smallShare(asked) >= ENGLISH_SHARE;
}

export interface Legibility {
  /** Word salad, in one script or in many. */
  isGarbled: boolean;
  /** Much of it is in a script that the prompt does not use, and it is not garbled. */
  isInOtherScript: boolean;
}

export function legibilityOf(response: string, prompt: () => string): Legibility {
  let isInOtherScript = false;
  let isGarbled = BROKEN_CHARACTERS.test(response);
  if (!isGarbled && MAY_BE_FOREIGN.test(response)) {
    const asked = new Set(scrapsOf(prompt()).map(({ script }) => script));
    const scraps = scrapsOf(response).filter(({ script }) => !asked.has(script));
    const counts = rollups(
      scraps,
      (same) => same.length,
      ({ script }) => script,
    );
    // Those outside the commonest script. A long trace that switches language may hold one by chance.
    const strays = scraps.length - (max(counts, ([, count]) => count) ?? 0);
    const stuck = asked.size === 0 ? (response.match(STUCK_TO_A_WORD)?.length ?? 0) : 0;
    isGarbled =
      (scraps.length >= SALAD.scraps && strays >= Math.max(1, SALAD.perCharacter * response.length)) ||
      stuck >= Math.max(STUCK.fewest, STUCK.perCharacter * response.length);
    isInOtherScript = scraps.reduce((total, { length }) => total + length, 0) >= OTHER_SCRIPT_SHARE * response.length;
  }
  // A policy that derails seldom finds its way back, so the end is the place to look.
  isGarbled ||= isWordSalad(response.slice(-WINDOW), prompt);
  return { isGarbled, isInOtherScript: isInOtherScript && !isGarbled };
}
