import { range } from "d3-array";
import type { Placement } from "./devices/options";
import { stackRows, takeRows, type Tensor } from "./tensor/tensor";

/** Enough for loading a model layer by layer to cost little beside running it. */
export const BATCH_TOKENS = 16_384;
const STATES_PER_CHUNK = 512;

export interface Sequence {
  promptIds: readonly number[];
  /** The response's. */
  ids: readonly number[];
}

/** The hidden states of some tokens, in order, in chunks of [tokens, hidden]. */
export interface States {
  /** After the final norm. */
  chunks: Tensor[];
  /** Half-way through the model. ONNX exports and most servers do not give these. */
  middle?: Tensor[] | undefined;
}

export interface ResponseStates<Item extends Sequence> extends States {
  sequence: Item;
  /** The state before the response's first token; null when there is no prompt. */
  promptState: Tensor | null;
}

function chunksOf(rows: readonly Float32Array[]): Tensor[] {
  return range(0, rows.length, STATES_PER_CHUNK).map((start) => stackRows(rows.slice(start, start + STATES_PER_CHUNK)));
}

/** Each list begins with the state of each token of the prompt and the response. They are copied. */
export function responseStatesOf<Item extends Sequence>(
  sequence: Item,
  rows: readonly Float32Array[],
  middleRows?: readonly Float32Array[],
): ResponseStates<Item> {
  const start = sequence.promptIds.length;
  const end = start + sequence.ids.length;
  return {
    sequence,
    promptState: start > 0 ? stackRows([rows[start - 1]!]) : null,
    chunks: chunksOf(rows.slice(start, end)),
    middle: middleRows && chunksOf(middleRows.slice(start, end)),
  };
}

/** The states of the tokens that are `wanted`. Each stays in its chunk, since a recipe may draw coins by the chunk. */
export function statesWhere({ chunks, middle }: States, wanted: readonly boolean[]): States {
  const chosen = (layer: Tensor[]): Tensor[] => {
    let token = 0;
    return layer
      .map((states) => {
        const rows = range(states.dims[0]!).filter(() => wanted[token++]);
        return rows.length === states.dims[0] ? states : takeRows(states, rows);
      })
      .filter(({ dims }) => dims[0]! > 0);
  };
  return { chunks: chosen(chunks), middle: middle && chosen(middle) };
}

export function tokensIn({ chunks }: States): number {
  return chunks.reduce((tokens, { dims }) => tokens + dims[0]!, 0);
}

export function areFinite({ chunks, middle = [] }: States): boolean {
  return [...chunks, ...middle].every(({ data }) => {
    let total = 0;
    for (let at = 0; at < data.length; at++) total += data[at]!;
    return Number.isFinite(total);
  });
}

/** A loaded model, wherever it runs. */
export interface StateSource {
  device: string;
  precision: string;
  /** For a checkpoint on this machine: where its `VocabularyProjection` may run too. */
  placement?: Placement;
  /** How many tokens `read` should be given at once. */
  batchTokens: number;
  /**
   * Gives each sequence once, in any order. `onTokens` hears how many more of the responses' tokens are done. Those
   * that `isDone` are left out, and the others get exactly the numbers that they would have got with them.
   */
  read<Item extends Sequence>(
    sequences: readonly Item[],
    onTokens: (count: number) => void,
    isDone?: (sequence: Item) => boolean,
  ): AsyncGenerator<ResponseStates<Item>>;
  release(): Promise<void>;
}
