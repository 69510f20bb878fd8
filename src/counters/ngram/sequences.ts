/** A sequence is a counted token and the two before it. The trainer's sequences.py gives the same keys. */

function mixed(hash: number, id: number, factor: number): number {
  const product = Math.imul(hash ^ id, factor);
  return product ^ (product >>> 15);
}

function hashOf(first: number, second: number, third: number, factor: number): number {
  return mixed(mixed(mixed(mixed(factor, first, factor), second, factor), third, factor), 0, factor) >>> 0;
}

/** For each token, a 53-bit hash of the sequence that it ends. The ids before a response's start are 0. */
export function keysOf(ids: ArrayLike<number>): Float64Array {
  const keys = new Float64Array(ids.length);
  for (let at = 0, first = 0, second = 0; at < ids.length; at++) {
    const third = ids[at]!;
    keys[at] = (hashOf(first, second, third, 0x85ebca6b) >>> 11) * 2 ** 32 + hashOf(first, second, third, 0xc2b2ae35);
    first = second;
    second = third;
  }
  return keys;
}

export function timesOfEach(keys: Iterable<number>): Map<number, number> {
  const times = new Map<number, number>();
  for (const key of keys) times.set(key, (times.get(key) ?? 0) + 1);
  return times;
}
