import { workSpace } from "../../common/work-space";

/** A window of tokens that had already started often enough to count as a loop. */
export interface RepeatedWindow {
  start: number;
  /** Where the same window first stood. */
  firstStart: number;
  timesBefore: number;
}

const HASH_BASE = 0x9e3779b1 | 0;
const FNV_PRIME = 0x01000193;

const [hashSpace, firstSpace, tableSpace, timesSpace] = [
  workSpace(Int32Array),
  workSpace(Int32Array),
  workSpace(Int32Array),
  workSpace(Int32Array),
];

function hashTokens(tokens: readonly string[]): Int32Array {
  const hashes = hashSpace(tokens.length);
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index]!;
    const { length } = token;
    let hash = length;
    for (let at = 0; at < length; at++) hash = Math.imul(hash ^ token.charCodeAt(at), FNV_PRIME);
    hashes[index] = hash;
  }
  return hashes;
}

/** For each window, where it first stood. A rolling hash finds candidates, and the tokens themselves decide. */
function firstStarts(tokens: readonly string[], size: number): Int32Array {
  const ids = hashTokens(tokens);
  const firsts = firstSpace(Math.max(0, ids.length - size + 1));
  if (firsts.length === 0) return firsts;
  const bits = 34 - Math.clz32(firsts.length);
  const table = tableSpace(2 ** bits).fill(-1);
  const same = (a: number, b: number): boolean => {
    for (let offset = 0; offset < size; offset++) if (ids[a + offset] !== ids[b + offset]) return false;
    for (let offset = 0; offset < size; offset++) if (tokens[a + offset] !== tokens[b + offset]) return false;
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
    while (table[slot]! >= 0 && !same(table[slot]!, start)) slot = (slot + 1) & (table.length - 1);
    if (table[slot]! < 0) table[slot] = start;
    firsts[start] = table[slot]!;
  }
  return firsts;
}

/** For each token, the earliest window around it that had started at least `minTimesBefore` times before. Empty where there is none. */
export function markRepetition(
  tokens: readonly string[],
  size: number,
  minTimesBefore: number,
): (RepeatedWindow | undefined)[] {
  let marks: (RepeatedWindow | undefined)[] = [];
  const firsts = firstStarts(tokens, size);
  const times = timesSpace(firsts.length).fill(0);
  let markedUpTo = 0;
  for (let start = 0; start < firsts.length; start++) {
    const firstStart = firsts[start]!;
    const timesBefore = times[firstStart]!++;
    if (timesBefore < minTimesBefore) continue;
    if (marks.length === 0) marks = new Array<RepeatedWindow | undefined>(tokens.length).fill(undefined);
    const window = { start, firstStart, timesBefore };
    for (markedUpTo = Math.max(start, markedUpTo); markedUpTo < start + size; markedUpTo++) marks[markedUpTo] = window;
  }
  return marks;
}
