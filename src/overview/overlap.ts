/** How much wording a group's responses share. This runs on every character of a run, so it works on hashes. */

const GRAM = 4;
/** The number of pairs grows with the square of this. */
const COMPARED = 16;
const [FNV_PRIME, MIXER] = [0x01000193, 0x9e3779b1 | 0];
const [SPACE, LETTER, HAN, SIGN] = [1, 2, 3, 4];

const classes = new Uint8Array(0x110000);

function classOf(point: number): number {
  const character = String.fromCodePoint(point);
  if (/\s/.test(character)) return SPACE;
  return /\p{Script=Han}/u.test(character) ? HAN : /\p{L}/u.test(character) ? LETTER : SIGN;
}

const isLetter = (point: number): boolean => /\p{L}/u.test(String.fromCodePoint(point));

let pieces = new Int32Array(0);

/** A piece is a word, a Han character, a digit or a sign. Gives how many it put into `pieces`. */
function hashPieces(text: string): number {
  if (pieces.length < text.length) pieces = new Int32Array(2 * text.length);
  const hashes = pieces;
  let [count, hash, isInWord] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    let point = text.charCodeAt(at);
    if (point >= 0xd800 && (point = text.codePointAt(at)!) > 0xffff) at++;
    const kind = classes[point] || (classes[point] = classOf(point));
    if (isInWord && (kind === LETTER || (kind === HAN && isLetter(point)))) {
      hashes[count - 1] = hash = Math.imul(hash ^ point, FNV_PRIME);
    } else {
      isInWord = kind === LETTER;
      if (kind !== SPACE) hashes[count++] = hash = Math.imul(point + 1, MIXER);
    }
  }
  return count;
}

/** A hash of each four pieces in a row; of a shorter text, one hash of them all. */
export function gramsOf(text: string): Int32Array {
  const count = hashPieces(text);
  const [size, hashes] = [Math.min(GRAM, count), pieces];
  const grams = new Int32Array(count && count - size + 1);
  for (let start = 0; start < grams.length; start++) {
    let hash = 0;
    for (let at = start; at < start + size; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ hashes[at]!, MIXER);
    grams[start] = hash;
  }
  return grams;
}

let table = new Int32Array(0);
const gramsByHolders = new Int32Array(2 ** COMPARED);

/** Counts the distinct grams by the set of responses that hold them, a bit for each, and gives the sets that occur. */
function countByHolders(responses: readonly Int32Array[]): number[] {
  const bits = 33 - Math.clz32(responses.reduce((total, grams) => total + grams.length, 1));
  const size = 2 << bits;
  if (table.length < size) table = new Int32Array(size);
  const slots = table.fill(0, 0, size);
  responses.forEach((grams, response) => {
    for (let at = 0; at < grams.length; at++) {
      const gram = grams[at]!;
      let slot = (gram >>> (32 - bits)) << 1;
      while (slots[slot + 1] !== 0 && slots[slot] !== gram) slot = (slot + 2) & (size - 1);
      slots[slot] = gram;
      slots[slot + 1]! |= 1 << response;
    }
  });
  const sets: number[] = [];
  for (let slot = 1; slot < size; slot += 2) {
    const holders = slots[slot]!;
    if (gramsByHolders[holders]!++ === 0 && holders !== 0) sets.push(holders);
  }
  gramsByHolders[0] = 0;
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
