/** All that must be known of a model that something else runs. */
export interface Sizes {
  hidden: number;
  vocabulary: number;
  context: number;
}

export interface Shape extends Sizes {
  layers: number;
  heads: number;
  kvHeads: number;
  headSize: number;
}

/** What a config says of a model, apart from how its layers are wired. */
export interface Structure {
  shape: Shape;
  tokenEmbedding: string;
  /** Learned positions, added to the token embeddings. */
  positionEmbedding?: string;
  /** Multiplies the token embeddings. */
  embeddingScale?: number;
  /** Rotary positions: the angle per position of each pair of a head's dimensions. Any further ones do not turn. */
  rotaryFrequencies?: number[];
  /** YaRN's factor on the rotated queries and keys. */
  rotaryScale?: number;
  /** These layers turn by `frequencies` instead. Without any, they do not turn at all. */
  otherRotary?: { layers: number[]; frequencies?: number[]; scale?: number | undefined };
  /** A text of more than `beyond` tokens turns by these frequencies instead, from its very first token. */
  longRotary?: { beyond: number; frequencies: number[] };
  /** Multiplies the attention scores, in place of one over the root of the head size. */
  attentionScale?: number;
  /** A sliding window: in these layers a token sees only `size` tokens, itself included. */
  window?: { size: number; layers: number[] };
  normEpsilon: number;
  /** Added to the weights of every RMS norm. */
  normOffset?: number;
  tiedEmbeddings: boolean;
  /** The trainer took this family before it ran here, and heads hold its fingerprint: of the stored tensors alone. */
  knownByTensors?: boolean;
}

/** Whether a text of this many tokens turns by `longRotary`. */
export function isLongText({ longRotary }: Structure, tokens: number): boolean {
  return longRotary !== undefined && tokens > longRotary.beyond;
}
