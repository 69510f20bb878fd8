import { z } from "zod";
import { UserError } from "../../common/errors";
import { parseConfig, type Architecture, type RawConfig } from "./architecture";
import { gpt2 } from "./gpt2";
import { llama, mistral, qwen2, qwen3 } from "./llama";

const FAMILIES = { qwen2, qwen3, llama, mistral, gpt2 };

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

export function architectureOf(config: RawConfig, checkpointName: string): Architecture {
  try {
    const architecture = FAMILIES[parseConfig(commonSchema, config).model_type](config);
    const { headSize } = architecture.shape;
    if (headSize % 2 !== 0) throw new UserError(`its attention heads are ${headSize} wide, not an even number`);
    return architecture;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `The config.json of ${checkpointName} cannot be run: ${error.message}. ` +
        "Choose an unquantised Qwen2, Qwen3, Llama, Mistral or GPT-2 checkpoint.",
    );
  }
}

const size = z.int().positive();
const outlineSchema = z.object({ hidden_size: size, vocab_size: size, max_position_embeddings: size });

/** For a model that something else runs, of any family: one that we cannot build has only its outer sizes. */
export function outlineOf(config: RawConfig, checkpointName: string): Architecture {
  try {
    return architectureOf(config, checkpointName);
  } catch (refusal) {
    const sizes = outlineSchema.safeParse(config["text_config"] ?? config).data;
    if (!sizes) throw refusal;
    const refuse = (): never => {
      throw refusal;
    };
    const { hidden_size: hidden, vocab_size: vocabulary, max_position_embeddings: context } = sizes;
    return {
      shape: { hidden, vocabulary, context, layers: 0, heads: 0, kvHeads: 0, headSize: 0 },
      tokenEmbedding: "",
      normEpsilon: 0,
      tiedEmbeddings: false,
      layer: refuse,
      finalNorm: refuse,
    };
  }
}
