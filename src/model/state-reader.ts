import type { Tensor } from "./tensor";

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

/** A loaded model, wherever it runs. */
export interface StateReader {
  device: string;
  precision: string;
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
