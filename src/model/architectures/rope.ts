import { z } from "zod";
import { parseConfig, type RawConfig } from "./architecture";

const positive = z.number().positive();
const plainSchema = z.object({
  rope_type: z.enum(["default", "linear", "llama3"]),
  rope_theta: positive,
  partial_rotary_factor: z.literal(1).nullish(),
});
const linearSchema = z.object({ factor: positive });
const llama3Schema = linearSchema.extend({
  low_freq_factor: positive,
  high_freq_factor: positive,
  original_max_position_embeddings: positive,
});

/** transformers 5 writes `rope_parameters` where 4 wrote `rope_theta` and `rope_scaling`. */
function ropeParameters(config: RawConfig): RawConfig {
  const nested = { ...(config["rope_parameters"] as RawConfig), ...(config["rope_scaling"] as RawConfig) };
  return {
    rope_type: nested["type"] ?? "default",
    rope_theta: config["rope_theta"] ?? 10_000,
    partial_rotary_factor: config["partial_rotary_factor"],
    ...nested,
  };
}

function llama3Frequency(frequency: number, scaling: z.infer<typeof llama3Schema>): number {
  const turnsInContext = (scaling.original_max_position_embeddings * frequency) / (2 * Math.PI);
  const blend = (turnsInContext - scaling.low_freq_factor) / (scaling.high_freq_factor - scaling.low_freq_factor);
  const unscaled = Math.min(1, Math.max(0, blend));
  return frequency * (unscaled + (1 - unscaled) / scaling.factor);
}

/** Rounded to fp32 where transformers rounds, because a far position multiplies any difference. */
export function rotaryFrequencies(config: RawConfig, headSize: number): number[] {
  const parameters = ropeParameters(config);
  const { rope_type: type, rope_theta: theta } = parseConfig(plainSchema, parameters);
  return Array.from({ length: headSize / 2 }, (_, pair) => {
    const frequency = Math.fround(1 / Math.fround(theta ** Math.fround((2 * pair) / headSize)));
    if (type === "linear") return Math.fround(frequency / parseConfig(linearSchema, parameters).factor);
    if (type === "llama3") return Math.fround(llama3Frequency(frequency, parseConfig(llama3Schema, parameters)));
    return frequency;
  });
}
