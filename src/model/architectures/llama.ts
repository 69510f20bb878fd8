import { z } from "zod";
import type { Value } from "../graph";
import { parseConfig, type Architecture, type RawConfig } from "./architecture";
import type { Blocks } from "./blocks";
import { rotaryFrequencies } from "./rope";

const size = z.int().positive();
const schema = z.object({
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.nullish(),
  vocab_size: size,
  max_position_embeddings: size,
  rms_norm_eps: z.number().default(1e-6),
  tie_word_embeddings: z.boolean().default(false),
  hidden_act: z.enum(["silu", "swish"]).optional(),
  use_sliding_window: z.literal(false).nullish(),
  layer_types: z.array(z.literal("full_attention")).nullish(),
});

/** Llama, and Qwen2, which differs only in having biases on its attention projections. */
export function llama(raw: RawConfig): Architecture {
  const config = parseConfig(schema, raw);
  const { hidden_size: hidden, intermediate_size: inner, num_attention_heads: heads, rms_norm_eps: epsilon } = config;
  const kvHeads = config.num_key_value_heads ?? heads;
  const headSize = config.head_dim ?? hidden / heads;
  const layers = config.num_hidden_layers;

  const attend = (blocks: Blocks, x: Value, layer: number): Value => {
    const name = `layers.${layer}.self_attn`;
    const project = (part: string, count: number): Value =>
      blocks.linear(x, `${name}.${part}`, hidden, count * headSize);
    const projections = [project("q_proj", heads), project("k_proj", kvHeads), project("v_proj", kvHeads)];
    return blocks.linear(blocks.attention(layer, projections, "rotary"), `${name}.o_proj`, heads * headSize, hidden);
  };

  const feedForward = (blocks: Blocks, x: Value, layer: number): Value => {
    const { graph } = blocks;
    const name = `layers.${layer}.mlp`;
    const gate = blocks.linear(x, `${name}.gate_proj`, hidden, inner);
    const silu = graph.op("Mul", [gate, graph.op("Sigmoid", [gate])]);
    const gated = graph.op("Mul", [silu, blocks.linear(x, `${name}.up_proj`, hidden, inner)]);
    return blocks.linear(gated, `${name}.down_proj`, inner, hidden);
  };

  return {
    shape: {
      hidden,
      layers,
      heads,
      kvHeads,
      headSize,
      vocabulary: config.vocab_size,
      context: config.max_position_embeddings,
    },
    tokenEmbedding: "embed_tokens.weight",
    rotaryFrequencies: rotaryFrequencies(raw, headSize),
    normEpsilon: epsilon,
    tiedEmbeddings: config.tie_word_embeddings,
    build(blocks, embeddings) {
      let x = embeddings;
      for (let layer = 0; layer < layers; layer++) {
        const norm = (name: string): Value => blocks.rmsNorm(x, `layers.${layer}.${name}`, epsilon);
        x = blocks.add(x, attend(blocks, norm("input_layernorm"), layer));
        x = blocks.add(x, feedForward(blocks, norm("post_attention_layernorm"), layer));
      }
      return blocks.rmsNorm(x, "norm", epsilon);
    },
  };
}
