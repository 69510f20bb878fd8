import { z } from "zod";
import { UserError } from "../../common/errors";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";
import { gemma3 } from "./gemma";
import { gpt2 } from "./gpt2";
import { llama, mistral, smollm3 } from "./llama";
import { olmo2, olmo3 } from "./olmo";
import { phi3 } from "./phi";
import { qwen2, qwen3, qwen3Moe } from "./qwen";
import { ropeParameters } from "./rope";
import type { Sizes } from "./structure";

/** The families whose fingerprints cover their configs. The list is closed: behaviour.py has the same one. */
const KNOWN_BY_CONFIG = { qwen2, qwen3, llama, mistral, gpt2 };
const FAMILIES = { ...KNOWN_BY_CONFIG, qwen3_moe: qwen3Moe, olmo2, olmo3, gemma3_text: gemma3, phi3, smollm3 };

const commonSchema = z.object({
  model_type: z.enum(Object.keys(FAMILIES) as (keyof typeof FAMILIES)[]),
  quantization_config: z.null().optional(),
  // What other families or other runtimes would act on, were it found in one of these.
  is_causal: z.literal(true).nullish(),
  attn_logit_softcapping: z.null().optional(),
  final_logit_softcapping: z.null().optional(),
  attention_chunk_size: z.null().optional(),
  dual_chunk_attention_config: z.null().optional(),
  per_layer_config: z.null().optional(),
  rope_interleaved: z.literal(false).nullish(),
  use_mrope: z.literal(false).nullish(),
});

/** The larger Gemma 3 models also read images, and keep their language model's config inside their own. */
function languageConfig(config: RawConfig): RawConfig {
  if (config["model_type"] !== "gemma3") return config;
  const { quantization_config, tie_word_embeddings, text_config } = config;
  return { quantization_config, ...(text_config as RawConfig), tie_word_embeddings, model_type: "gemma3_text" };
}

export function architectureOf(whole: RawConfig, checkpointName: string): Architecture {
  try {
    const config = languageConfig(whole);
    const { model_type: family } = parseConfig(commonSchema, config);
    const architecture = { ...FAMILIES[family](config), knownByTensors: !(family in KNOWN_BY_CONFIG) };
    const { headSize } = architecture.shape;
    if (headSize % 2 !== 0) throw new UserError(`its attention heads are ${headSize} wide, not an even number`);
    return architecture;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `The config.json of ${checkpointName} cannot be run: ${error.message}. ` +
        "Choose an unquantised Qwen2, Qwen3, Llama, Mistral, OLMo, Gemma 3, Phi-3, Phi-4, SmolLM3 or GPT-2 checkpoint. " +
        "For any other model that transformers runs, such as Qwen3.5, use the Python scorer: " +
        "python -m merci_trainer.replay (see docs/training.md).",
    );
  }
}

const size = z.int().positive();
const sizesSchema = z.object({ hidden_size: size, vocab_size: size, max_position_embeddings: size });

/** What could not always be built is still known by its sizes, since heads hold fingerprints that were made from those. */
function wasAlwaysBuilt(config: RawConfig): boolean {
  return Object.hasOwn(KNOWN_BY_CONFIG, String(config["model_type"])) && !("attn_factor" in ropeParameters(config, 0));
}

/** For a model that something else runs, of any family. Of most, only the outer sizes are known. */
export function architectureOrSizesOf(config: RawConfig, checkpointName: string): Architecture | Sizes {
  const sizes = sizesSchema.safeParse(config["text_config"] ?? config).data;
  if (!sizes) return architectureOf(config, checkpointName);
  try {
    if (wasAlwaysBuilt(config)) return architectureOf(config, checkpointName);
  } catch (refusal) {
    if (!(refusal instanceof UserError)) throw refusal;
  }
  return { hidden: sizes.hidden_size, vocabulary: sizes.vocab_size, context: sizes.max_position_embeddings };
}
