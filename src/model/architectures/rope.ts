import { z } from "zod";
import { parseConfig, type RawConfig } from "./architecture";

const positive = z.number().positive();
const plainSchema = z.strictObject({
  rope_type: z.enum(["default", "linear", "llama3", "yarn"]),
  type: z.string().optional(),
  rope_theta: positive,
  partial_rotary_factor: z.literal(1).nullish(),
  factor: positive.nullish(),
  original_max_position_embeddings: positive,
});
const linearSchema = plainSchema.extend({ factor: positive });
const llama3Schema = linearSchema.extend({ low_freq_factor: positive, high_freq_factor: positive });
const yarnSchema = plainSchema.extend({
  attention_factor: positive.nullish(),
  beta_fast: positive.nullish(),
  beta_slow: positive.nullish(),
  mscale: z.number().nullish(),
  mscale_all_dim: z.number().nullish(),
  truncate: z.boolean().default(true),
  // Written by YaRN's own training code, and without effect on a model that is not being trained.
  finetuned: z.boolean().optional(),
});

export interface Rotary {
  rotaryFrequencies: number[];
  rotaryScale?: number;
  /** The positions that the model takes. */
  context: number;
}

/** transformers 5 writes `rope_parameters` where 4 wrote `rope_theta` and `rope_scaling`. */
function ropeParameters(config: RawConfig, context: number): RawConfig {
  const scaling = { ...(config["rope_scaling"] as RawConfig) };
  const nested = { ...(config["rope_parameters"] as RawConfig), ...scaling };
  return {
    rope_theta: config["rope_theta"] ?? 10_000,
    partial_rotary_factor: config["partial_rotary_factor"],
    ...nested,
    rope_type: scaling["rope_type"] ?? scaling["type"] ?? nested["rope_type"] ?? nested["type"] ?? "default",
    original_max_position_embeddings:
      config["original_max_position_embeddings"] ?? nested["original_max_position_embeddings"] ?? context,
  };
}

const clamp = (share: number): number => Math.min(1, Math.max(0, share));

function llama3Frequency(frequency: number, scaling: z.infer<typeof llama3Schema>): number {
  const turnsInContext = (scaling.original_max_position_embeddings * frequency) / (2 * Math.PI);
  const unscaled = clamp(
    (turnsInContext - scaling.low_freq_factor) / (scaling.high_freq_factor - scaling.low_freq_factor),
  );
  return frequency * (unscaled + (1 - unscaled) / scaling.factor);
}

function yarn(frequencies: number[], scaling: z.infer<typeof yarnSchema>, context: number): Rotary {
  const { original_max_position_embeddings: original, mscale, mscale_all_dim: mscaleAll } = scaling;
  const factor = scaling.factor ?? context / original;
  const pairWithTurns = (turns: number): number =>
    (frequencies.length * Math.log(original / (turns * 2 * Math.PI))) / Math.log(scaling.rope_theta);
  const [fast, slow] = [pairWithTurns(scaling.beta_fast ?? 32), pairWithTurns(scaling.beta_slow ?? 1)];
  const low = Math.max(0, scaling.truncate ? Math.floor(fast) : fast);
  const high = Math.min(2 * frequencies.length - 1, scaling.truncate ? Math.ceil(slow) : slow);
  const scale = (weight: number): number => (factor <= 1 ? 1 : 1 + 0.1 * weight * Math.log(factor));
  return {
    rotaryFrequencies: frequencies.map((frequency, pair) => {
      const scaled = clamp((pair - low) / (high - low || 0.001));
      return Math.fround(frequency * (1 - scaled + scaled / factor));
    }),
    rotaryScale: scaling.attention_factor ?? (mscale && mscaleAll ? scale(mscale) / scale(mscaleAll) : scale(1)),
    // Qwen's instructions add YaRN to a config and leave its max_position_embeddings as it was.
    context: Math.max(context, Math.floor(factor * original)),
  };
}

/** Rounded to fp32 where transformers rounds, because a far position multiplies any difference. */
export function rotaryOf(config: RawConfig, headSize: number, context: number): Rotary {
  const parameters = ropeParameters(config, context);
  const { rope_type: type, rope_theta: theta } = parseConfig(plainSchema.loose(), parameters);
  const plain = Array.from({ length: headSize / 2 }, (_, pair) =>
    Math.fround(1 / Math.fround(theta ** Math.fround((2 * pair) / headSize))),
  );
  const scaledBy = <Schema extends z.ZodType>(
    schema: Schema,
    scale: (frequency: number, scaling: z.output<Schema>) => number,
  ): Rotary => {
    const scaling = parseConfig(schema, parameters);
    return { rotaryFrequencies: plain.map((frequency) => Math.fround(scale(frequency, scaling))), context };
  };
  if (type === "yarn") return yarn(plain, parseConfig(yarnSchema, parameters), context);
  if (type === "llama3") return scaledBy(llama3Schema, llama3Frequency);
  if (type === "linear") return scaledBy(linearSchema, (frequency, { factor }) => frequency / factor);
  return scaledBy(plainSchema, (frequency) => frequency);
}
