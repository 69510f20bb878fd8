import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { UserError } from "../../common/errors";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";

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
  // DeepSeek-R1-0528-Qwen3 has it, and transformers does not read it.
  attn_factor: positive.optional(),
});
const phiSchema = plainSchema.extend({
  rope_type: z.enum(["default", "longrope", "su", "yarn"]),
  partial_rotary_factor: positive.max(1).nullish(),
});
const longSchema = phiSchema.extend({
  short_factor: z.array(positive),
  long_factor: z.array(positive),
  attention_factor: positive.nullish(),
});
const settings = z.record(z.string(), z.unknown()).nullish();
const byLayerKindSchema = z.strictObject({ full_attention: settings, sliding_attention: settings });

export interface Rotary extends Pick<Architecture, "otherRotary" | "longRotary"> {
  rotaryFrequencies: number[];
  rotaryScale?: number;
  /** The positions that the model takes. */
  context: number;
}

/** transformers 5 writes `rope_parameters` where 4 wrote `rope_theta` and `rope_scaling`. */
export function ropeParameters(config: RawConfig, context: number): RawConfig {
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
function frequenciesOf(theta: number, width: number, slowings: number[] = []): number[] {
  return Array.from({ length: width / 2 }, (_, pair) => {
    const period = Math.fround(theta ** Math.fround((2 * pair) / width));
    return Math.fround(1 / Math.fround(Math.fround(slowings[pair] ?? 1) * period));
  });
}

export function rotaryOf(config: RawConfig, headSize: number, context: number): Rotary {
  const parameters = ropeParameters(config, context);
  const { rope_type: type, rope_theta: theta } = parseConfig(plainSchema.loose(), parameters);
  const plain = frequenciesOf(theta, headSize);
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

/** For the families whose layers with a window turn otherwise than the rest. `rope_scaling` is for the rest alone. */
export function rotaryByLayerKind(
  config: RawConfig,
  headSize: number,
  context: number,
  thetas: { full: number; sliding: number },
  window: Architecture["window"],
): Rotary {
  const given = { ...(config["rope_parameters"] as RawConfig) };
  const saysNothing = [thetas.full, thetas.sliding].every((theta) =>
    isDeepStrictEqual(given, { rope_type: "default", rope_theta: theta }),
  );
  const kinds = byLayerKindSchema.safeParse(saysNothing ? {} : given).data;
  if (!kinds) {
    throw new UserError(
      "its rope_parameters does not say which layers it is for, and versions of transformers differ on that. " +
        'Put it under "full_attention", "sliding_attention" or both, within rope_parameters',
    );
  }
  const rotary = (theta: number, own: unknown, scaling?: unknown): Rotary =>
    rotaryOf({ ...config, rope_theta: theta, rope_parameters: own, rope_scaling: scaling }, headSize, context);
  const { rotaryFrequencies: frequencies, rotaryScale: scale } = rotary(thetas.sliding, kinds.sliding_attention);
  return {
    ...rotary(thetas.full, kinds.full_attention, config["rope_scaling"]),
    otherRotary: { layers: window?.layers ?? [], frequencies, scale },
  };
}

/** Phi may turn only a part of each head. Its scaling, under any of its names, is LongRoPE. */
export function phiRotary(config: RawConfig, headSize: number, context: number): Rotary {
  const parameters = ropeParameters({ original_max_position_embeddings: 4096, ...config }, context);
  const {
    rope_type: type,
    rope_theta: theta,
    partial_rotary_factor: part,
  } = parseConfig(phiSchema.loose(), parameters);
  const width = Math.floor(headSize * (part ?? 1));
  if (width === 0 || width % 2 !== 0) throw new UserError(`partial_rotary_factor = ${part} is not implemented`);
  if (type === "default") {
    parseConfig(phiSchema, parameters);
    return { rotaryFrequencies: frequenciesOf(theta, width), context };
  }
  const { original_max_position_embeddings: original, ...scaling } = parseConfig(longSchema, parameters);
  if ([scaling.short_factor, scaling.long_factor].some(({ length }) => length !== width / 2)) {
    throw new UserError(`its short_factor and long_factor must each have ${width / 2} numbers`);
  }
  const factor = Math.max(1, scaling.factor ?? context / original);
  return {
    rotaryFrequencies: frequenciesOf(theta, width, scaling.short_factor),
    longRotary: { beyond: original, frequencies: frequenciesOf(theta, width, scaling.long_factor) },
    rotaryScale: scaling.attention_factor ?? Math.sqrt(1 + Math.log(factor) / Math.log(original)),
    context,
  };
}
