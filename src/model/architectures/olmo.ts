import { z } from "zod";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";
import { attentionBias, decoderStack, size, stackSchema, type StackConfig, type Traits } from "./decoder-stack";
import { rotaryByLayerKind } from "./rope";
import { refuseWindow, windowByLayer } from "./windows";

const OLMO3_THETA = 500_000;

const schema = stackSchema.extend({ rms_norm_eps: z.number().default(1e-5), clip_qkv: z.null().optional() });
// Some versions of transformers give any other rope_theta to all layers, and some only to those without a window.
const olmo3Schema = schema.extend({ sliding_window: size.optional(), rope_theta: z.literal(OLMO3_THETA).optional() });

function traitsOf(config: StackConfig): Traits {
  return {
    bias: attentionBias(config),
    queryKeyNorm: "all heads",
    norms: { attention: { after: "post_attention_layernorm" }, feedForward: { after: "post_feedforward_layernorm" } },
  };
}

export function olmo2(raw: RawConfig): Architecture {
  const config = parseConfig(schema, raw);
  refuseWindow(raw);
  return decoderStack(raw, config, traitsOf(config));
}

export function olmo3(raw: RawConfig): Architecture {
  const config = parseConfig(olmo3Schema, raw);
  const window = windowByLayer(raw, config.num_hidden_layers, (layer) => (layer + 1) % 4 !== 0);
  const thetas = { full: OLMO3_THETA, sliding: OLMO3_THETA };
  return decoderStack(raw, config, {
    ...traitsOf(config),
    window,
    rotary: (headSize) => rotaryByLayerKind(raw, headSize, config.max_position_embeddings, thetas, window),
  });
}
