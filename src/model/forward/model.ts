import type { Architecture } from "../architectures/architecture";
import type { Tensor } from "../tensor/tensor";
import { readRows } from "../tensor/weight";
import type { Tokenizer } from "../tokenizer";
import type { Weights } from "../weights";
import { positionsOf, type Step } from "./step";

/** As much of a checkpoint as running it takes. */
export interface Model {
  architecture: Architecture;
  weights: Weights;
  /** Only int8 needs it, to read the text that its scales are set on. */
  tokenizer?: Tokenizer;
}

/** The residual stream before the first layer. The tables' rows are read from the file, as they are needed. */
export function embed({ architecture, weights }: Model, step: Step): Tensor {
  const { shape, tokenEmbedding, positionEmbedding, embeddingScale: scale } = architecture;
  const embeddings = readRows(weights.take(tokenEmbedding, [shape.vocabulary, shape.hidden]), step.ids);
  if (scale) embeddings.data = embeddings.data.map((value) => value * scale);
  if (!positionEmbedding) return embeddings;
  const { data: offsets } = readRows(weights.take(positionEmbedding, [shape.context, shape.hidden]), positionsOf(step));
  return { ...embeddings, data: embeddings.data.map((value, index) => value + offsets[index]!) };
}
