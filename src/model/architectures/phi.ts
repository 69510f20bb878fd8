import { z } from "zod";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";
import { decoderStack, stackSchema } from "./decoder-stack";
import { phiRotary } from "./rope";
import { windowEverywhere } from "./windows";

const schema = stackSchema.extend({
  rms_norm_eps: z.number().default(1e-5),
  lm_head_bias: z.literal(false).nullish(),
});

/** Phi-3, and Phi-4 and Phi-4-mini, which have its `model_type`. */
export function phi3(raw: RawConfig): Architecture {
  const config = parseConfig(schema, raw);
  const context = config.max_position_embeddings;
  return decoderStack(raw, config, {
    bias: {},
    fused: true,
    window: windowEverywhere({ sliding_window: null, ...raw }, config.num_hidden_layers),
    rotary: (headSize) => phiRotary(raw, headSize, context),
  });
}
