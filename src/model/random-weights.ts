/** Random weights in Qwen2's layout, for trying a device and for timing. */
import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { seededRandom } from "../common/random";
import { bytesOf, sizeOf } from "./tensor/tensor";
import { WEIGHTS_FILE } from "./weights";

/** What a device is checked with when no checkpoint is named. */
export const STAND_IN = {
  model_type: "qwen2",
  max_position_embeddings: 32_768,
  rope_theta: 1e6,
  hidden_size: 128,
  intermediate_size: 256,
  num_hidden_layers: 2,
  num_attention_heads: 2,
  num_key_value_heads: 1,
  vocab_size: 512,
  tie_word_embeddings: true,
};

export type Qwen2Config = typeof STAND_IN;

/** A prime, so that rows differ although one block of values is repeated. */
const BLOCK_VALUES = 1_000_003;
const BF16_ONE = 0x3f80;

function shapesOf(config: Qwen2Config): [name: string, shape: number[]][] {
  const { hidden_size: hidden, intermediate_size: inner, vocab_size: words } = config;
  const keys = (hidden / config.num_attention_heads) * config.num_key_value_heads;
  const layer = Object.entries({
    "input_layernorm.weight": [hidden],
    "post_attention_layernorm.weight": [hidden],
    "self_attn.q_proj.weight": [hidden, hidden],
    "self_attn.q_proj.bias": [hidden],
    "self_attn.k_proj.weight": [keys, hidden],
    "self_attn.k_proj.bias": [keys],
    "self_attn.v_proj.weight": [keys, hidden],
    "self_attn.v_proj.bias": [keys],
    "self_attn.o_proj.weight": [hidden, hidden],
    "mlp.gate_proj.weight": [inner, hidden],
    "mlp.up_proj.weight": [inner, hidden],
    "mlp.down_proj.weight": [hidden, inner],
  });
  const layers = Array.from({ length: config.num_hidden_layers }, (_, index) =>
    layer.map(([name, shape]): [string, number[]] => [`model.layers.${index}.${name}`, shape]),
  );
  const outer = {
    "model.embed_tokens.weight": [words, hidden],
    "model.norm.weight": [hidden],
    ...(!config.tie_word_embeddings && { "lm_head.weight": [words, hidden] }),
  };
  return [...Object.entries(outer), ...layers.flat()];
}

/** `embeddingScale` makes the embeddings larger than the other weights. */
export function writeRandomWeights(folder: string, config: Qwen2Config, embeddingScale = 1): void {
  const shapes = shapesOf(config);
  let end = 0;
  const entries = shapes.map(([name, shape]) => [
    name,
    { dtype: "BF16", shape, data_offsets: [end, (end += 2 * sizeOf(shape))] },
  ]);
  const json = JSON.stringify({ __metadata__: { format: "pt" }, ...Object.fromEntries(entries) });
  const header = json.padEnd(Math.ceil(json.length / 8) * 8);

  const random = seededRandom("weights");
  const floats = new Float32Array(BLOCK_VALUES).map(() => 0.07 * (random() - 0.5));
  const [block, embeddings] = [floats, floats.map((value) => embeddingScale * value)].map(
    ({ buffer }) => new Uint16Array(new Uint32Array(buffer).map((bits) => bits >>> 16)),
  );
  const file = openSync(join(folder, WEIGHTS_FILE), "w");
  writeSync(file, bytesOf(BigUint64Array.of(BigInt(header.length))));
  writeSync(file, header);
  for (const [name, shape] of shapes) {
    const isNorm = name.endsWith("norm.weight");
    const values = isNorm ? new Uint16Array(shape[0]!).fill(BF16_ONE) : (name.includes("embed") ? embeddings : block)!;
    let start = isNorm ? 0 : Math.floor(random() * BLOCK_VALUES);
    for (let left = sizeOf(shape); left > 0; start = 0) {
      left -= writeSync(file, values.subarray(start, start + left)) / 2;
    }
  }
  closeSync(file);
}
