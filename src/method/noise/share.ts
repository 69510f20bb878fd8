import type { Settings } from "../settings";
import { markedByAny, markNoise, NOISE_KINDS } from "./marks";

/** Words, digits and signs: the same cut for every run, whatever its tokenizer, and for an unscored one too. */
const PIECE = /\s*(?:\p{Script=Han}|\p{L}+|\S)|\s+/gu;

/** The share of a response's characters that any noise rule marks. */
export function noiseShareOf(response: string, prompt: string, settings: Settings): number {
  const pieces = response.match(PIECE) ?? [];
  const marked = markedByAny(markNoise(pieces, prompt, settings), NOISE_KINDS, pieces.length);
  return pieces.reduce((total, { length }, at) => total + marked[at]! * length, 0) / (response.length || 1);
}
