/** How much wording a group's responses share. This runs on every character of a run, so it works on hashes. */
import { workSpace } from "../../common/work-space";

const GRAM = 4;
/** The number of pairs grows with the square of this. */
const COMPARED = 16;
const [FNV_PRIME, MIXER] = [0x01000193, 0x9e3779b1 | 0];
/** The bits of a character's class. */
const [LETTER, OPENS_WORD, PIECE, KNOWN] = [1, 2, 4, 8];

const classes = new Uint8Array(0x110000);

function classOf(point: number): number {
  const character = String.fromCodePoint(point);
  if (/\s/.test(character)) return KNOWN;
  if (!/\p{L}/u.test(character)) return PIECE;
  return PIECE | LETTER | (/\p{Script=Han}/u.test(character) ? 0 : OPENS_WORD);
}

const gramSpace = workSpace(Int32Array);

/**
 * A hash of each `span` pieces in a row; of a shorter text, one hash of them all. A piece is a word, a Han character, a
 * digit or a sign.
 */
export function gramsOf(text: string, span = GRAM): Int32Array {
  const hashes = gramSpace(text.length + 1);
  let count = 0;
  let hash = 0;
  let wasInWord = 0;
  // No branch depends on where words end, since a processor cannot foresee that. Piece n is at n + 1.
  for (let at = 0; at < text.length; at++) {
    let point = text.charCodeAt(at);
    if (point >= 0xd800 && (point = text.codePointAt(at)!) > 0xffff) at++;
    const kind = classes[point] || (classes[point] = classOf(point));
    const goesOn = wasInWord & kind;
    const starts = ((kind & PIECE) >> 2) & (goesOn ^ 1);
    const next = Math.imul((hash & -goesOn) ^ (point + 1), FNV_PRIME);
    const isPiece = -(goesOn | starts);
    hash = (next & isPiece) | (hash & ~isPiece);
    hashes[(count += starts)] = hash;
    wasInWord = goesOn | ((kind & OPENS_WORD) >> 1);
  }
  const grams = new Int32Array(count && Math.max(1, count - span + 1));
  const size = Math.min(span, count);
  for (let start = 0; start < grams.length; start++) {
    let gram = 0;
    for (let at = 1; at <= size; at++) gram = Math.imul(gram ^ (gram >>> 15) ^ hashes[start + at]!, MIXER);
    grams[start] = gram;
  }
  return grams;
}

const [tableSpace, usedSpace] = [workSpace(Int32Array), workSpace(Int32Array)];
const gramsByHolders = new Int32Array(2 ** COMPARED);

/** Counts the distinct grams by the set of responses that hold them, a bit for each, and gives the sets that occur. */
function countByHolders(responses: readonly Int32Array[]): number[] {
  const total = responses.reduce((count, grams) => count + grams.length, 1);
  const bits = 33 - Math.clz32(total);
  const size = 2 << bits;
  const [slots, used] = [tableSpace(size).fill(0), usedSpace(total)];
  let distinct = 0;
  for (let response = 0; response < responses.length; response++) {
    const grams = responses[response]!;
    for (let at = 0; at < grams.length; at++) {
      const gram = grams[at]!;
      let slot = (gram >>> (32 - bits)) << 1;
      // An empty slot and the gram's own are told apart with no branch, since a processor cannot foresee which it is.
      while ((+(slots[slot + 1] !== 0) & +(slots[slot] !== gram)) !== 0) slot = (slot + 2) & (size - 1);
      used[distinct] = slot + 1;
      distinct += +(slots[slot + 1] === 0);
      slots[slot] = gram;
      slots[slot + 1]! |= 1 << response;
    }
  }
  const sets: number[] = [];
  for (let at = 0; at < distinct; at++) {
    const holders = slots[used[at]!]!;
    if (gramsByHolders[holders]!++ === 0) sets.push(holders);
  }
  return sets;
}

/** The share of their 4-grams that two of a group's responses have in common, on average. */
export function overlapOf(responses: readonly Int32Array[]): number | null {
  const count = Math.min(COMPARED, responses.length);
  if (count < 2) return null;
  const shared = new Int32Array(count * count);
  for (const holders of countByHolders(responses.slice(0, count))) {
    for (let a = 0; a < count; a++) {
      if (!(holders & (1 << a))) continue;
      for (let b = 0; b <= a; b++) if (holders & (1 << b)) shared[a * count + b]! += gramsByHolders[holders]!;
    }
    gramsByHolders[holders] = 0;
  }
  let total = 0;
  for (let a = 0; a < count; a++) {
    for (let b = 0; b < a; b++) {
      const union = shared[a * count + a]! + shared[b * count + b]! - shared[a * count + b]!;
      total += union === 0 ? 1 : shared[a * count + b]! / union;
    }
  }
  return total / ((count * (count - 1)) / 2);
}
