/** Llama, and the families that differ from it in a few traits. */
import { range } from "d3-array";
import { z } from "zod";
import { UserError } from "../../common/errors";
import type { Value } from "../../tensor/graph";
import { parseConfig, type Architecture, type RawConfig } from "./architecture";
import type { Blocks } from "./blocks";
import { rotaryOf } from "./rope";

const size = z.int().positive();
const flag = z.boolean().default(false);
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
  tie_word_embeddings: flag,
  hidden_act: z.enum(["silu", "swish"]).optional(),
  attention_bias: flag,
  mlp_bias: flag,
});
const noWindowSchema = z.object({
  sliding_window: z.null().optional(),
  use_sliding_window: z.literal(false).nullish(),
  layer_types: z.array(z.literal("full_attention")).nullish(),
});
const windowSize = size.nullable().default(4096);
const mistralWindowSchema = z.object({ sliding_window: windowSize, layer_types: z.null().optional() });
const qwenWindowSchema = z.object({
  sliding_window: windowSize,
  use_sliding_window: z.boolean().nullish(),
  max_window_layers: z.int().default(28),
  layer_types: z.array(z.enum(["full_attention", "sliding_attention"])).nullish(),
});

type Config = z.infer<typeof schema>;

interface Traits {
  /** Which linear layers have a bias. */
  bias: { qkv?: boolean; out?: boolean; mlp?: boolean };
  /** An RMS norm on each head's query and key. */
  headNorm?: boolean;
  window?: Architecture["window"];
}

export function llama(raw: RawConfig): Architecture {
  const config = parseConfig(schema, raw);
  parseConfig(noWindowSchema, raw);
  return describe(raw, config, {
    bias: { qkv: config.attention_bias, out: config.attention_bias, mlp: config.mlp_bias },
  });
}

export function mistral(raw: RawConfig): Architecture {
  const config = parseConfig(schema, { num_key_value_heads: 8, ...raw });
  const { sliding_window: size } = parseConfig(mistralWindowSchema, raw);
  return describe(raw, config, {
    bias: {},
    window: size ? { size, layers: range(config.num_hidden_layers) } : undefined,
  });
}

export function qwen2(raw: RawConfig): Architecture {
  const config = parseConfig(schema, raw);
  return describe(raw, config, { bias: { qkv: true }, window: qwenWindow(raw, config) });
}

export function qwen3(raw: RawConfig): Architecture {
  const config = parseConfig(schema, { head_dim: 128, ...raw });
  const bias = { qkv: config.attention_bias, out: config.attention_bias };
  return describe(raw, config, { bias, headNorm: true, window: qwenWindow(raw, config) });
}

function qwenWindow(raw: RawConfig, { num_hidden_layers: count }: Config): Architecture["window"] {
  const { layer_types: types, max_window_layers: first, ...config } = parseConfig(qwenWindowSchema, raw);
  const size = config.use_sliding_window ? config.sliding_window : null;
  const layers = range(count).filter((layer) =>
    types ? types[layer] === "sliding_attention" : size && layer >= first,
  );
  if (layers.length === 0) return undefined;
  if (!size) throw new UserError("its layer_types has sliding_attention, but no sliding_window is in use");
  return { size, layers };
}

function describe(raw: RawConfig, config: Config, { bias, headNorm, window }: Traits): Architecture {
  const { hidden_size: hidden, intermediate_size: inner, num_attention_heads: heads } = config;
  const kvHeads = config.num_key_value_heads ?? heads;
  const headSize = config.head_dim ?? hidden / heads;
  const { context, ...rotary } = rotaryOf(raw, headSize, config.max_position_embeddings);

  const attend = (blocks: Blocks, x: Value, layer: number): Value => {
    const name = `layers.${layer}.self_attn`;
    const projections = Object.entries({ q: heads, k: kvHeads, v: kvHeads }).map(([part, count]) => {
      const projected = blocks.linear(x, `${name}.${part}_proj`, hidden, count * headSize, bias.qkv);
      return headNorm && part !== "v" ? blocks.headNorm(projected, `${name}.${part}_norm`, count) : projected;
    });
    return blocks.linear(blocks.attention(layer, projections), `${name}.o_proj`, heads * headSize, hidden, bias.out);
  };

  const feedForward = (blocks: Blocks, x: Value, layer: number): Value => {
    const { graph } = blocks;
    const name = `layers.${layer}.mlp`;
    const [gate, up] = ["gate", "up"].map((part) => blocks.linear(x, `${name}.${part}_proj`, hidden, inner, bias.mlp));
    const silu = graph.op("Mul", [gate!, graph.op("Sigmoid", [gate!])]);
    return blocks.linear(graph.op("Mul", [silu, up!]), `${name}.down_proj`, inner, hidden, bias.mlp);
  };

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
      const x = blocks.add(input, attend(blocks, blocks.rmsNorm(input, `layers.${layer}.input_layernorm`), layer));
      return blocks.add(x, feedForward(blocks, blocks.rmsNorm(x, `layers.${layer}.post_attention_layernorm`), layer));
    },
    finalNorm: (blocks, x) => blocks.rmsNorm(x, "norm"),
  };
}
