/** Checkpoints with a real model's shape and random weights, which are as good as trained ones for timing. */
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STAND_IN, writeRandomWeights, type Qwen2Config } from "../../src/model/random-weights";

export const QWEN_05B = {
  ...STAND_IN,
  hidden_size: 896,
  intermediate_size: 4864,
  num_hidden_layers: 24,
  num_attention_heads: 14,
  num_key_value_heads: 2,
  vocab_size: 151_936,
  tie_word_embeddings: true,
};
export const QWEN_7B = {
  ...STAND_IN,
  hidden_size: 3584,
  intermediate_size: 18_944,
  num_hidden_layers: 28,
  num_attention_heads: 28,
  num_key_value_heads: 4,
  vocab_size: 152_064,
  tie_word_embeddings: false,
};

export function writeRandomCheckpoint(folder: string, config: Qwen2Config, tokenizerFolder: string): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  for (const name of ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]) {
    if (existsSync(join(tokenizerFolder, name))) copyFileSync(join(tokenizerFolder, name), join(folder, name));
  }
  // Small embeddings are drowned by random layers, and rounding then grows until int8 is refused.
  writeRandomWeights(folder, config, 128);
  return folder;
}
