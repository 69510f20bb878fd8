/**
 * Whether a response repeats itself. It runs on every trace of a run, so it reads the hashes that `gramsOf` has made.
 * The trainer's dashboard/loops.py has the same rule.
 */
import { workSpace } from "../../../common/work-space";

/** A four-word sequence is worn once it has stood this often before. A derivation copies a formula a few times. */
const TIMES_BEFORE = 4;
/** A loop may hold one new sequence, such as a counter, for this many worn ones. */
const WORN_PER_NEW = 4;
/** In sequences. A loop is this long at least, and either a good part of the response or its very long end. */
const [SHORTEST, LEAST_SHARE, LONG_END] = [16, 0.3, 250];
/** A loop's sequences come round again and again. A long calculation reuses many, each of them a few times. */
const LEAST_ROUNDS = 4;

const [gramSpace, timesSpace] = [workSpace(Int32Array), workSpace(Int32Array)];

/** The stretch in which worn sequences outweigh new ones by most. */
export function mostWorn(grams: Int32Array): [start: number, end: number] {
  const bits = 33 - Math.clz32(grams.length);
  const [held, times] = [gramSpace(2 ** bits).fill(0), timesSpace(2 ** bits)];
  let [score, from, best, start, end] = [0, 0, 0, 0, 0];
  for (let at = 0; at < grams.length; at++) {
    const gram = grams[at]!;
    let slot = gram >>> (32 - bits);
    while (held[slot] !== 0 && held[slot] !== gram) slot = (slot + 1) & ((1 << bits) - 1);
    const before = held[slot] === gram ? times[slot]! : 0;
    held[slot] = gram;
    times[slot] = before + 1;
    score += before >= TIMES_BEFORE ? 1 : -WORN_PER_NEW;
    if (score <= 0) {
      score = 0;
      from = at + 1;
    } else if (score > best) {
      best = score;
      start = from;
      end = at + 1;
    }
  }
  return [start, end];
}

/**
 * No stretch that `mostWorn` finds is longer. Sequences may share a count here, which only makes them worn sooner, and
 * so it needs no branch and is several times as fast.
 */
export function longestPossible(grams: Int32Array): number {
  const bits = 33 - Math.clz32(grams.length);
  const times = timesSpace(2 ** bits).fill(0);
  let [score, length, longest] = [0, 0, 0];
  for (let at = 0; at < grams.length; at++) {
    const isNew = (times[grams[at]! >>> (32 - bits)]!++ - TIMES_BEFORE) >> 31;
    score += 1 - (isNew & (WORN_PER_NEW + 1));
    const isPositive = (0 - score) >> 31;
    score &= isPositive;
    length = (length + 1) & isPositive;
    longest = Math.max(longest, length);
  }
  return longest;
}

export function hasLoop(grams: Int32Array): boolean {
  if (grams.length < SHORTEST || longestPossible(grams) < Math.min(LEAST_SHARE * grams.length, LONG_END)) return false;
  const [start, end] = mostWorn(grams);
  const length = end - start;
  const isLongEnd = length >= LONG_END && grams.length - end < SHORTEST;
  if (length < SHORTEST || (length < LEAST_SHARE * grams.length && !isLongEnd)) return false;
  return length >= LEAST_ROUNDS * new Set(grams.subarray(start, end)).size || length >= 2 * LONG_END;
}
