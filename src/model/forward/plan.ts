/** Lays sequences out as a prefix tree, so that a token that several of them share is computed once. */
import type { Shape } from "../architectures/structure";
import type { Sequence } from "../state-source";
import { stepSize, type Step } from "./step";

/** Layer by layer, all of a tree's states are in memory at once. A single sequence may still be longer. */
const MAX_TREE_TOKENS = 32_768;

/** Tokens in depth-first order. A node is an index into the three lists. */
export interface Tree<Item> {
  ids: number[];
  positions: number[];
  /** -1 for a root. */
  parents: number[];
  /** Each sequence's last node, in order; -1 for a sequence with no tokens. */
  ends: { sequence: Item; node: number }[];
}

/** A step over the nodes from `start` on. */
export interface TreeStep extends Step {
  start: number;
}

export function sharedLength(a: readonly number[], b: readonly number[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function dictionaryOrder(a: readonly number[], b: readonly number[]): number {
  const shared = sharedLength(a, b);
  return (a[shared] ?? -1) - (b[shared] ?? -1);
}

export function* treesOf<Item extends Sequence>(sequences: readonly Item[]): Generator<Tree<Item>> {
  const sorted = sequences
    .map((sequence) => ({ sequence, ids: [...sequence.promptIds, ...sequence.ids] }))
    .sort((a, b) => dictionaryOrder(a.ids, b.ids));
  const empty = (): Tree<Item> => ({ ids: [], positions: [], parents: [], ends: [] });
  let tree = empty();
  const path: number[] = [];
  for (const [index, { sequence, ids }] of sorted.entries()) {
    path.length = sharedLength(ids, sorted[index - 1]?.ids ?? []);
    // A new tree computes the shared tokens again, so it must be worth several times as many.
    if (tree.ids.length > 4 * path.length && tree.ids.length + ids.length - path.length > MAX_TREE_TOKENS) {
      yield tree;
      tree = empty();
      path.length = 0;
    }
    for (const id of ids.slice(path.length)) {
      tree.parents.push(path.at(-1) ?? -1);
      tree.positions.push(path.length);
      path.push(tree.ids.push(id) - 1);
    }
    tree.ends.push({ sequence, node: path.at(-1) ?? -1 });
  }
  yield tree;
}

/** From the root to `node`. */
function pathTo({ parents }: Tree<unknown>, node: number): number[] {
  const path: number[] = [];
  for (; node >= 0; node = parents[node]!) path.push(node);
  return path.reverse();
}

/**
 * The steps that the wanted sequences need. In depth-first order, all that a step's tokens follow from outside it is
 * the path to its first token. A step has the same shape whatever is wanted, and so gives the same numbers.
 */
export function stepsOf<Item>(tree: Tree<Item>, shape: Shape, isWanted: (sequence: Item) => boolean): TreeStep[] {
  const needed = new Uint8Array(tree.ids.length);
  for (const { sequence, node: end } of tree.ends) {
    if (isWanted(sequence))
      for (let node = end; node >= 0 && !needed[node]; node = tree.parents[node]!) needed[node] = 1;
  }
  // A token of the past that was skipped is seen by no wanted one, so the cache's first stands in for it.
  if (needed.includes(1)) needed[0] = 1;

  const steps: TreeStep[] = [];
  let cached: number[] = [];
  for (let start = 0, end; start < tree.ids.length; start = end) {
    end = Math.min(tree.ids.length, start + stepSize(shape, tree.positions[start]!));
    if (!needed.subarray(start, end).includes(1)) continue;
    const past = pathTo(tree, tree.parents[start]!);
    const kept = sharedLength(past, cached);
    const places = new Map(cached.slice(kept).map((node, index) => [node, kept + index]));
    const ids = tree.ids.slice(start, end);
    steps.push({
      start,
      kept,
      alsoKept: past.slice(kept).map((node) => places.get(node) ?? 0),
      sequences: [0],
      ids,
      parents: tree.parents
        .slice(start, end)
        .map((node) => (node >= start ? past.length + node - start : (tree.positions[node] ?? -1))),
    });
    cached = [...past, ...ids.map((_, index) => start + index)];
  }
  return steps;
}
