import { z } from "zod";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";
import { attentionBias, decoderStack, size, stackSchema } from "./decoder-stack";
import { rotaryByLayerKind } from "./rope";
import { windowByLayer } from "./windows";

// Published configs leave out whatever has transformers' default value.
const schema = stackSchema.omit({ hidden_act: true }).extend({
  hidden_size: size.default(2304),
  intermediate_size: size.default(9216),
  num_hidden_layers: size.default(26),
  num_attention_heads: size.default(8),
  num_key_value_heads: size.default(4),
  head_dim: size.default(256),
  vocab_size: size.default(262_208),
  max_position_embeddings: size.default(131_072),
  tie_word_embeddings: z.boolean().default(true),
  query_pre_attn_scalar: z.number().positive().default(256),
  sliding_window: size.optional(),
  sliding_window_pattern: size.default(6),
  rope_theta: z.number().default(1e6),
  rope_local_base_freq: z.number().default(1e4),
  hidden_activation: z.literal("gelu_pytorch_tanh").optional(),
  use_bidirectional_attention: z.literal(false).nullish(),
});

export function gemma3(raw: RawConfig): Architecture {
  const config = parseConfig(schema, raw);
  const slides = (layer: number): boolean => (layer + 1) % config.sliding_window_pattern !== 0;
  const window = windowByLayer(raw, config.num_hidden_layers, slides);
  const thetas = { full: config.rope_theta, sliding: config.rope_local_base_freq };
  return {
    ...decoderStack(raw, config, {
      bias: attentionBias(config),
      queryKeyNorm: "each head",
      norms: {
        attention: { before: "input_layernorm", after: "post_attention_layernorm" },
        feedForward: { before: "pre_feedforward_layernorm", after: "post_feedforward_layernorm" },
      },
      activation: "gelu",
      window,
      rotary: (headSize) => rotaryByLayerKind(raw, headSize, config.max_position_embeddings, thetas, window),
    }),
    embeddingScale: Math.sqrt(config.hidden_size),
    attentionScale: config.query_pre_attn_scalar ** -0.5,
    normOffset: 1,
  };
}
