import { z } from "zod";
import type { Value } from "../tensor/graph";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";
import type { Blocks } from "./blocks";

const size = z.int().positive();
const schema = z.object({
  n_embd: size,
  n_inner: size.nullish(),
  n_layer: size,
  n_head: size,
  n_positions: size,
  vocab_size: size,
  layer_norm_epsilon: z.number().default(1e-5),
  tie_word_embeddings: z.boolean().default(true),
  activation_function: z.enum(["gelu_new", "gelu_pytorch_tanh"]).optional(),
  scale_attn_weights: z.literal(true).optional(),
  scale_attn_by_inverse_layer_idx: z.literal(false).optional(),
  add_cross_attention: z.literal(false).optional(),
});

export function gpt2(raw: RawConfig): Architecture {
  const config = parseConfig(schema, raw);
  const { n_embd: hidden, n_head: heads, n_layer: layers, layer_norm_epsilon: epsilon } = config;
  const inner = config.n_inner ?? 4 * hidden;

  const attend = (blocks: Blocks, x: Value, layer: number): Value => {
    const fused = blocks.conv1d(x, `h.${layer}.attn.c_attn`, hidden, 3 * hidden);
    const projections = blocks.graph.opWithOutputs(3, "Split", [fused], { axis: 1, num_outputs: 3 });
    return blocks.conv1d(blocks.attention(layer, projections), `h.${layer}.attn.c_proj`, hidden, hidden);
  };

  const feedForward = (blocks: Blocks, x: Value, layer: number): Value => {
    const widened = blocks.conv1d(x, `h.${layer}.mlp.c_fc`, hidden, inner);
    return blocks.conv1d(blocks.graph.op("com.microsoft.FastGelu", [widened]), `h.${layer}.mlp.c_proj`, inner, hidden);
  };

  return {
    shape: {
      hidden,
      layers,
      heads,
      kvHeads: heads,
      headSize: hidden / heads,
      vocabulary: config.vocab_size,
      context: config.n_positions,
    },
    tokenEmbedding: "wte.weight",
    positionEmbedding: "wpe.weight",
    normEpsilon: epsilon,
    tiedEmbeddings: config.tie_word_embeddings,
    layer(blocks, input, layer) {
      const x = blocks.add(input, attend(blocks, blocks.layerNorm(input, `h.${layer}.ln_1`), layer));
      return blocks.add(x, feedForward(blocks, blocks.layerNorm(x, `h.${layer}.ln_2`), layer));
    },
    finalNorm: (blocks, x) => blocks.layerNorm(x, "ln_f"),
  };
}
