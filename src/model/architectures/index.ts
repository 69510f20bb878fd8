import { z } from "zod";
import { UserError } from "../../common/errors";
import { parseConfig, type Architecture, type RawConfig } from "./architecture";
import { gpt2 } from "./gpt2";
import { llama } from "./llama";

const FAMILIES = { qwen2: llama, llama, gpt2 };

const commonSchema = z.object({
  model_type: z.enum(Object.keys(FAMILIES) as (keyof typeof FAMILIES)[]),
  quantization_config: z.null().optional(),
});

export function architectureOf(config: RawConfig, checkpointName: string): Architecture {
  try {
    const architecture = FAMILIES[parseConfig(commonSchema, config).model_type](config);
    const { headSize } = architecture.shape;
    if (headSize % 8 !== 0) throw new UserError(`its attention heads are ${headSize} wide, not a multiple of 8`);
    return architecture;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `The config.json of ${checkpointName} cannot be run: ${error.message}. ` +
        "Choose an unquantised Qwen2, Llama or GPT-2 checkpoint.",
    );
  }
}
