import { range } from "d3-array";
import type { Placement } from "./devices/options";
import { stackRows, type Tensor } from "../tensor/tensor";

/** Enough for loading a model layer by layer to cost little beside running it. */
export const BATCH_TOKENS = 16_384;
const STATES_PER_CHUNK = 512;

export interface Sequence {
  promptIds: readonly number[];
  /** The response's. */
  ids: readonly number[];
}

export interface ResponseStates<Item extends Sequence> {
  sequence: Item;
  /** The state before the response's first token; null when there is no prompt. */
  promptState: Tensor | null;
  /** The hidden states of the response's tokens, in order, each [tokens, hidden]. */
  chunks: Tensor[];
}

/** `rows` begins with the state of each token of the prompt and the response. They are copied. */
export function responseStatesOf<Item extends Sequence>(
  sequence: Item,
  rows: readonly Float32Array[],
): ResponseStates<Item> {
  const start = sequence.promptIds.length;
  const response = rows.slice(start, start + sequence.ids.length);
  return {
    sequence,
    promptState: start > 0 ? stackRows([rows[start - 1]!]) : null,
    chunks: range(Math.ceil(response.length / STATES_PER_CHUNK)).map((chunk) =>
      stackRows(response.slice(chunk * STATES_PER_CHUNK, (chunk + 1) * STATES_PER_CHUNK)),
    ),
  };
}

/** A loaded model, wherever it runs. */
export interface StateReader {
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
