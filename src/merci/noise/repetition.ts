import { rememberLast } from "../remember";

/** A window of tokens that had already started often enough to count as a loop. */
export interface RepeatedWindow {
  start: number;
  /** Where the same window first stood. */
  firstStart: number;
  timesBefore: number;
}

const HASH_BASE = 0x9e3779b1;

/** Equal texts get equal numbers. */
const numberTokens = rememberLast((tokens: readonly string[]) => {
  const numbers = new Map<string, number>();
  return Int32Array.from(tokens, (token) => numbers.get(token) ?? numbers.set(token, numbers.size).size - 1);
});

/** For each window, where it first stood. A rolling hash finds candidates, and the tokens themselves decide. */
function firstStarts(ids: Int32Array, size: number): Int32Array {
  const firsts = new Int32Array(Math.max(0, ids.length - size + 1));
  if (firsts.length === 0) return firsts;
  const bits = 33 - Math.clz32(firsts.length);
  const table = new Int32Array(2 ** bits).fill(-1);
  const same = (a: number, b: number): boolean => {
    for (let offset = 0; offset < size; offset++) if (ids[a + offset] !== ids[b + offset]) return false;
    return true;
  };
  let hash = 0;
  let leavingWeight = 1;
  for (let end = 0; end < ids.length; end++) {
    if (end < size) leavingWeight = Math.imul(leavingWeight, HASH_BASE);
    hash = (Math.imul(hash, HASH_BASE) + ids[end]! - (end < size ? 0 : Math.imul(ids[end - size]!, leavingWeight))) | 0;
    const start = end - size + 1;
    if (start < 0) continue;
    let slot = Math.imul(hash, HASH_BASE) >>> (32 - bits);
    while (table[slot]! >= 0 && !same(table[slot]!, start)) slot = (slot + 1) % table.length;
    if (table[slot]! < 0) table[slot] = start;
    firsts[start] = table[slot]!;
  }
  return firsts;
}

/** For each token, the earliest window around it that had started at least `minTimesBefore` times before. */
export function markRepetition(
  tokens: readonly string[],
  size: number,
  minTimesBefore: number,
): (RepeatedWindow | undefined)[] {
  const marks = new Array<RepeatedWindow | undefined>(tokens.length).fill(undefined);
  const firsts = firstStarts(numberTokens(tokens), size);
  const times = new Int32Array(firsts.length);
  let markedUpTo = 0;
  for (let start = 0; start < firsts.length; start++) {
    const firstStart = firsts[start]!;
    const timesBefore = times[firstStart]!++;
    if (timesBefore < minTimesBefore) continue;
    const window = { start, firstStart, timesBefore };
    for (markedUpTo = Math.max(start, markedUpTo); markedUpTo < start + size; markedUpTo++) marks[markedUpTo] = window;
  }
  return marks;
}
