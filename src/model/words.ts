/** Reads text with no model: a token is a word, a number or a sign, and its state is only its id. */
import { fingerprint } from "../common/digest";
import { NO_MODEL } from "../common/wording-only";
import type { StateSource, States } from "./state-source";
import type { Tensor } from "./tensor/tensor";
import type { Tokenized } from "./tokenizer";

/**
 * The trainer's words.py has the same pattern, and heads depend on it. It lists its letters, because the two
 * languages' tables of Unicode differ. Any other character, such as a Chinese one, is a token by itself.
 */
const TOKEN = / ?(?:\\?[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u1fff]{1,24}|[0-9]{1,24}|[^ \t\r\n])|[ \t\r\n]{1,24}/gu;

export const WORDS_IDENTITY = { name: NO_MODEL, fingerprint: fingerprint("words 1") };
/** An id has 32 bits, and fp32 holds only 24 exactly, so a state is its two halves. */
export const WORD_STATE_WIDTH = 2;
const BATCH_TOKENS = 65_536;

/** FNV-1a, over UTF-16 units. */
function idOf(piece: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < piece.length; at++) hash = Math.imul(hash ^ piece.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

export function splitWords(text: string): Tokenized {
  const pieces = text.match(TOKEN) ?? [];
  return { ids: pieces.map(idOf), pieces };
}

export function wordStates(ids: ArrayLike<number>): Tensor {
  const data = new Float32Array(WORD_STATE_WIDTH * ids.length);
  for (let at = 0; at < ids.length; at++) {
    data[2 * at] = ids[at]! >>> 16;
    data[2 * at + 1] = ids[at]! & 0xffff;
  }
  return { data, dims: [ids.length, WORD_STATE_WIDTH] };
}

export function wordIdsIn({ chunks }: States): Uint32Array {
  const ids = new Uint32Array(chunks.reduce((tokens, { dims }) => tokens + dims[0]!, 0));
  let token = 0;
  for (const { data } of chunks) {
    for (let at = 0; at < data.length; at += 2) ids[token++] = data[at]! * 0x10000 + data[at + 1]!;
  }
  return ids;
}

export const WORD_STATES: StateSource = {
  device: "cpu",
  precision: "fp64",
  batchTokens: BATCH_TOKENS,
  async *read(sequences, onTokens, isDone) {
    // Nothing else here waits, and a job hears from the editor only between turns of the event loop.
    await new Promise(setImmediate);
    for (const sequence of sequences) {
      if (isDone?.(sequence)) continue;
      onTokens(sequence.ids.length);
      yield { sequence, promptState: null, chunks: [wordStates(sequence.ids)] };
    }
  },
  release: () => Promise.resolve(),
};
