import type { z } from "zod";
import { UserError } from "../../common/errors";
import type { Value } from "../../tensor/graph";
import type { Blocks } from "./blocks";

export interface Shape {
  hidden: number;
  layers: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  vocabulary: number;
  context: number;
}

/** One model family, with its config applied. */
export interface Architecture {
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
  /** One layer, from the residual stream [tokens, hidden] to the residual stream. */
  layer(blocks: Blocks, x: Value, index: number): Value;
  finalNorm(blocks: Blocks, x: Value): Value;
}

/** Whether a text of this many tokens turns by `longRotary`. */
export function isLongText({ longRotary }: Architecture, tokens: number): boolean {
  return longRotary !== undefined && tokens > longRotary.beyond;
}

export type RawConfig = Record<string, unknown>;

/** Schemas list only the values that are implemented, so any other is refused by name. */
export function parseConfig<Schema extends z.ZodType>(schema: Schema, config: RawConfig): z.output<Schema> {
  const result = schema.safeParse(config, { reportInput: true });
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  if (issue.code === "unrecognized_keys") throw new UserError(`${issue.keys.join(", ")} is not implemented`);
  const { path, input } = issue;
  const field = path.join(".");
  throw new UserError(
    input === undefined ? `it lacks ${field}` : `${field} = ${JSON.stringify(input)} is not implemented`,
  );
}
