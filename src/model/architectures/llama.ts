/** Llama, and the families that differ from it only in what their attention sees. */
import { range } from "d3-array";
import { z } from "zod";
import { UserError } from "../../common/errors";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";
import { attentionBias, decoderStack, size, stackSchema } from "./decoder-stack";
import { refuseWindow, windowByLayer, windowEverywhere, withSwitchApplied } from "./windows";

const smolSchema = stackSchema.extend({
  // Despite its name, it has 1 for a layer with rotary positions.
  no_rope_layers: z.array(z.union([z.literal([0, 1]), z.boolean()])).nullish(),
  no_rope_layer_interval: size.default(4),
});

export function llama(raw: RawConfig): Architecture {
  const config = parseConfig(stackSchema, raw);
  refuseWindow(raw);
  return decoderStack(raw, config, { bias: { ...attentionBias(config), mlp: config.mlp_bias } });
}

export function mistral(raw: RawConfig): Architecture {
  const config = parseConfig(stackSchema, { num_key_value_heads: 8, ...raw });
  return decoderStack(raw, config, { bias: {}, window: windowEverywhere(raw, config.num_hidden_layers) });
}

export function smollm3(given: RawConfig): Architecture {
  const raw = { num_key_value_heads: 4, tie_word_embeddings: true, rope_theta: 2e6, sliding_window: null, ...given };
  const config = parseConfig(smolSchema, raw);
  const { num_hidden_layers: count, no_rope_layers: turns, no_rope_layer_interval: interval } = config;
  if (turns && turns.length < count)
    throw new UserError(`its no_rope_layers covers ${turns.length} of ${count} layers`);
  const layers = range(count).filter((layer) => (turns ? !turns[layer] : (layer + 1) % interval === 0));
  const window = windowByLayer(withSwitchApplied(raw), count, (layer) => layers.includes(layer));
  return {
    ...decoderStack(raw, config, { bias: { ...attentionBias(config), mlp: config.mlp_bias }, window }),
    otherRotary: { layers },
  };
}
