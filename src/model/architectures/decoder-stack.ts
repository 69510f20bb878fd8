/** The stack of layers that Llama has, and that the other families with rotary positions vary in a few traits. */
import { z } from "zod";
import type { Value } from "../tensor/graph";
import type { Architecture } from "./architecture";
import type { RawConfig } from "./config";
import type { Blocks } from "./blocks";
import { rotaryOf, type Rotary } from "./rope";

export const size = z.int().positive();
export const flag = z.boolean().default(false);
export const stackSchema = z.object({
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.nullish(),
  vocab_size: size,
  max_position_embeddings: size,
  rms_norm_eps: z.number().default(1e-6),
  tie_word_embeddings: flag,
  hidden_act: z.enum(["silu", "swish"]).optional(),
  attention_bias: flag,
  mlp_bias: flag,
});

export type StackConfig = z.infer<typeof stackSchema>;

/** The names of a block's RMS norms: on its input, and on its output before that joins the residual stream. */
interface Norms {
  before?: string;
  after?: string;
}

export interface Traits {
  /** Which linear layers have a bias. */
  bias: { qkv?: boolean; out?: boolean; mlp?: boolean };
  /** An RMS norm on the queries and on the keys. */
  queryKeyNorm?: "each head" | "all heads";
  norms?: { attention: Norms; feedForward: Norms };
  /** Query, key and value are one matrix, and so are gate and up. */
  fused?: boolean;
  activation?: "silu" | "gelu";
  window?: Architecture["window"];
  rotary?: (headSize: number) => Rotary;
  /** Stands in for the usual feed-forward block, in the layers for which it gives a value. */
  experts?: (blocks: Blocks, x: Value, layer: number) => Value | undefined;
}

const LLAMA_NORMS = { attention: { before: "input_layernorm" }, feedForward: { before: "post_attention_layernorm" } };

export function attentionBias({ attention_bias: hasBias }: StackConfig): Traits["bias"] {
  return { qkv: hasBias, out: hasBias };
}

export function decoderStack(raw: RawConfig, config: StackConfig, traits: Traits): Architecture {
  const { bias, queryKeyNorm, norms = LLAMA_NORMS, fused, activation = "silu", window, experts } = traits;
  const { hidden_size: hidden, intermediate_size: inner, num_attention_heads: heads } = config;
  const kvHeads = config.num_key_value_heads ?? heads;
  const headSize = config.head_dim ?? hidden / heads;
  const { context, ...rotary } = traits.rotary?.(headSize) ?? rotaryOf(raw, headSize, config.max_position_embeddings);

  const attend = (blocks: Blocks, x: Value, layer: number): Value => {
    const name = `layers.${layer}.self_attn`;
    const counts = { q: heads, k: kvHeads, v: kvHeads };
    const widths = Object.values(counts).map((count) => count * headSize);
    const together = fused ? blocks.fusedLinear(x, `${name}.qkv_proj`, hidden, widths) : [];
    const projections = Object.entries(counts).map(([part, count], index) => {
      const projected = together[index] ?? blocks.linear(x, `${name}.${part}_proj`, hidden, widths[index]!, bias.qkv);
      if (!queryKeyNorm || part === "v") return projected;
      return queryKeyNorm === "each head"
        ? blocks.headNorm(projected, `${name}.${part}_norm`, count)
        : blocks.rmsNorm(projected, `${name}.${part}_norm`, widths[index]);
    });
    return blocks.linear(blocks.attention(layer, projections), `${name}.o_proj`, heads * headSize, hidden, bias.out);
  };

  const feedForward = (blocks: Blocks, x: Value, layer: number): Value =>
    experts?.(blocks, x, layer) ??
    blocks.gatedFeedForward(x, `layers.${layer}.mlp`, inner, { hasBias: bias.mlp, fused, activation });

  return {
    shape: {
      hidden,
      layers: config.num_hidden_layers,
      heads,
      kvHeads,
      headSize,
      vocabulary: config.vocab_size,
      context,
    },
    tokenEmbedding: "embed_tokens.weight",
    ...rotary,
    window,
    normEpsilon: config.rms_norm_eps,
    tiedEmbeddings: config.tie_word_embeddings,
    layer(blocks, input, layer) {
      const norm = (x: Value, name?: string): Value => (name ? blocks.rmsNorm(x, `layers.${layer}.${name}`) : x);
      const residual = (x: Value, block: typeof attend, { before, after }: Norms): Value =>
        blocks.add(x, norm(block(blocks, norm(x, before), layer), after));
      return residual(residual(input, attend, norms.attention), feedForward, norms.feedForward);
    },
    finalNorm: (blocks, x) => blocks.rmsNorm(x, "norm"),
  };
}
