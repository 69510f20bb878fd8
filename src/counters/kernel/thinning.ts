/**
 * Brings stored visits down to a capacity by joining near pairs. One of a pair is drawn in proportion to its mass, and
 * takes the mass of both. So every row keeps its mass on average, and any count stays unbiased, even one that leaves
 * rows out. Repeats join at no loss, and a rare state keeps its row for longest.
 */
import type { Random } from "../../common/random";
import { withMasses, type Stored } from "./store";

const LEAF = 8;
/** A split looks at this many of one view's dimensions, which is enough to keep near points together. */
const SPLIT_DIMENSIONS = 32;

interface Pair {
  a: number;
  b: number;
  /** In proportion to the variance that joining them adds to a count. */
  cost: number;
}

/** Puts the rows that are nearer to one random row before those nearer to another, and says how many they are. */
function split(rows: Int32Array, { points }: Stored, widths: readonly number[], random: Random): number {
  const draw = (count: number): number => Math.floor(random() * count);
  const view = draw(widths.length);
  const [data, width] = [points[view]!, widths[view]!];
  const used = Math.min(width, SPLIT_DIMENSIONS);
  const offset = draw(width - used + 1);
  const [a, b] = [rows[draw(rows.length)]! * width + offset, rows[draw(rows.length)]! * width + offset];
  const direction = new Int32Array(used);
  let middle = 0;
  for (let axis = 0; axis < used; axis++) {
    direction[axis] = data[a + axis]! - data[b + axis]!;
    middle += (direction[axis]! * (data[a + axis]! + data[b + axis]!)) / 2;
  }
  let before = 0;
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at]!;
    const start = row * width + offset;
    let along = 0;
    for (let axis = 0; axis < used; axis++) along += direction[axis]! * data[start + axis]!;
    if (along <= middle) continue;
    rows[at] = rows[before]!;
    rows[before++] = row;
  }
  return before;
}

function* leavesOf(all: Int32Array, stored: Stored, widths: readonly number[], random: Random): Generator<Int32Array> {
  for (const waiting = [all]; waiting.length > 0;) {
    const rows = waiting.pop()!;
    if (rows.length <= LEAF) {
      yield rows;
      continue;
    }
    // Rows that are all the same cannot be told apart.
    const at = split(rows, stored, widths, random) || split(rows, stored, widths, random) || rows.length >> 1;
    waiting.push(rows.subarray(0, at), rows.subarray(at));
  }
}

function pairsIn(leaf: Int32Array, { points, masses }: Stored, widths: readonly number[]): Pair[] {
  const pairs: Pair[] = [];
  for (let first = 0; first < leaf.length; first++) {
    for (let second = 0; second < first; second++) {
      const [a, b] = [leaf[first]!, leaf[second]!];
      let distance = 0;
      for (let view = 0; view < widths.length; view++) {
        const [data, width] = [points[view]!, widths[view]!];
        for (let axis = 0; axis < width; axis++) {
          const gap = data[a * width + axis]! - data[b * width + axis]!;
          distance += gap * gap;
        }
      }
      pairs.push({ a, b, cost: masses[a]! * masses[b]! * distance });
    }
  }
  const taken: number[] = [];
  return pairs.sort(cheapestFirst).filter(({ a, b }) => !taken.includes(a) && !taken.includes(b) && taken.push(a, b));
}

const cheapestFirst = (one: Pair, other: Pair): number => one.cost - other.cost;

export function thinned(stored: Stored, widths: readonly number[], capacity: number, random: Random): Stored {
  while (stored.masses.length > capacity) {
    const { halves } = stored;
    const rows = Int32Array.from(halves.keys());
    const pairs: Pair[] = [];
    // The halves must stay independent of each other.
    for (const half of [0, 1]) {
      const own = rows.filter((row) => halves[row] === half);
      for (const leaf of leavesOf(own, stored, widths, random)) pairs.push(...pairsIn(leaf, stored, widths));
    }
    const masses = stored.masses.slice();
    for (const { a, b } of pairs.sort(cheapestFirst).slice(0, masses.length - capacity)) {
      const mass = masses[a]! + masses[b]!;
      [masses[a], masses[b]] = random() * mass < masses[a]! ? [mass, 0] : [0, mass];
    }
    stored = withMasses(stored, widths, masses);
  }
  return stored;
}
