import { z } from "zod";
import { UserError } from "../../common/errors";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";
import { attentionBias, decoderStack, flag, size, stackSchema } from "./decoder-stack";
import { mixtureOfExperts } from "./experts";
import { windowByLayer, windowEverywhere, withSwitchApplied } from "./windows";

const denseSchema = stackSchema.extend({ max_window_layers: z.int().default(28) });
const mixtureSchema = stackSchema.extend({
  num_experts: size,
  num_experts_per_tok: size,
  moe_intermediate_size: size,
  norm_topk_prob: flag,
  decoder_sparse_step: size.default(1),
  mlp_only_layers: z.array(z.int()).nullish(),
  shared_expert_intermediate_size: z.literal(0).nullish(),
});

function windowOf(raw: RawConfig, config: z.infer<typeof denseSchema>): Architecture["window"] {
  return windowByLayer(withSwitchApplied(raw), config.num_hidden_layers, (layer) => layer >= config.max_window_layers);
}

export function qwen2(raw: RawConfig): Architecture {
  const config = parseConfig(denseSchema, raw);
  return decoderStack(raw, config, { bias: { qkv: true }, window: windowOf(raw, config) });
}

export function qwen3(raw: RawConfig): Architecture {
  const config = parseConfig(denseSchema, { head_dim: 128, ...raw });
  const window = windowOf(raw, config);
  return decoderStack(raw, config, { bias: attentionBias(config), queryKeyNorm: "each head", window });
}

export function qwen3Moe(raw: RawConfig): Architecture {
  // transformers 5 saves num_experts under another name.
  const config = parseConfig(mixtureSchema, { num_key_value_heads: 4, num_experts: raw["num_local_experts"], ...raw });
  const { num_experts: count, num_experts_per_tok: chosen, moe_intermediate_size: width } = config;
  if (chosen > count) throw new UserError(`its num_experts_per_tok is ${chosen}, and it has ${count} experts`);
  const mixture = { count, chosen, width, rescaled: config.norm_topk_prob };
  const isMixture = (layer: number): boolean =>
    !config.mlp_only_layers?.includes(layer) && (layer + 1) % config.decoder_sparse_step === 0;
  return decoderStack(raw, config, {
    bias: attentionBias(config),
    queryKeyNorm: "each head",
    window: windowEverywhere(withSwitchApplied(raw), config.num_hidden_layers),
    experts: (blocks, x, layer) =>
      isMixture(layer) ? mixtureOfExperts(blocks, x, `layers.${layer}.mlp`, mixture) : undefined,
  });
}
