/** PEFT's LoRA adapters. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { messageOf, UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import { parseConfig } from "./architectures/config";
import { openSafetensors } from "./tensor/safetensors";
import type { Weight } from "./tensor/weight";

export const ADAPTER_CONFIG = "adapter_config.json";
export const ADAPTER_WEIGHTS = "adapter_model.safetensors";

const MERGE = "Merge it into its base with PEFT's merge_and_unload";
const FACTOR = /^(.+)\.lora_([AB])(?:\.default)?\.weight$/;

/** A module's weight gains scale × up × down. */
export interface Update {
  /** [outputs, rank] */
  up: Weight;
  /** [rank, inputs] */
  down: Weight;
  scale: number;
}

export interface Adapter {
  /** By module. */
  updates: Map<string, Update>;
  /** Whole tensors that were trained beside the adapter. */
  replacements: Map<string, Weight>;
}

const schema = z.object({
  peft_type: z.literal("LORA"),
  base_model_name_or_path: z.string().nullish(),
  /** Of the base. */
  revision: z.string().nullish(),
  r: z.int().positive(),
  lora_alpha: z.number(),
  use_rslora: z.boolean().nullish(),
  rank_pattern: z.record(z.string(), z.int().positive()).nullish(),
  alpha_pattern: z.record(z.string(), z.number()).nullish(),
  // The others, such as PiSSA, change the base model's weights too.
  init_lora_weights: z.union([z.boolean(), z.enum(["gaussian", "eva", "orthogonal"])]).nullish(),
});

/** Fields that only steer training, or whose effect shows in which tensors were saved. Any other must be switched off. */
const HARMLESS = new Set(
  (
    "task_type auto_mapping peft_version inference_mode target_modules exclude_modules lora_dropout fan_in_fan_out " +
    "bias modules_to_save layers_to_transform layers_pattern megatron_core qalora_group_size eva_config runtime_config"
  ).split(" "),
);

export type AdapterConfig = z.infer<typeof schema>;

function isOff(value: unknown): boolean {
  return !value || (typeof value === "object" && Object.keys(value).length === 0);
}

export function readAdapterConfig(folder: string): AdapterConfig {
  const path = join(folder, ADAPTER_CONFIG);
  const raw = readJsonFile(path);
  if (raw["lora_alpha"] === 0) {
    throw new UserError(
      `${path} has lora_alpha = 0, which would switch the adapter off. Some versions of verl's merger write that: ` +
        "set it to the lora_alpha that training used.",
    );
  }
  try {
    const config = parseConfig(schema, raw);
    const unknown = Object.keys(raw).find(
      (field) => !(field in schema.shape || HARMLESS.has(field) || isOff(raw[field])),
    );
    if (unknown) throw new UserError(`${unknown} = ${JSON.stringify(raw[unknown])} is not implemented`);
    return config;
  } catch (error) {
    throw new UserError(`The LoRA adapter of ${path} cannot be run: ${messageOf(error)}. ${MERGE}.`);
  }
}

/** PEFT's patterns are regular expressions for the end of a module's name. */
function valueFor(module: string, patterns: Record<string, number> | null | undefined): number | undefined {
  return Object.entries(patterns ?? {}).find(([pattern]) => {
    try {
      return new RegExp(`^(?:.*\\.)?(?:${pattern})$`).test(module);
    } catch {
      throw new UserError(`The adapter's pattern ${pattern} cannot be read. ${MERGE}.`);
    }
  })?.[1];
}

export function readAdapter(folder: string, config: AdapterConfig): Adapter {
  const path = join(folder, ADAPTER_WEIGHTS);
  if (!existsSync(path)) throw new UserError(`${folder} has no ${ADAPTER_WEIGHTS}. Load it in PEFT and save it again.`);
  return adapterOf(openSafetensors(path).tensors, config, path, ADAPTER_CONFIG);
}

/** `path` and `configName` say where the tensors and the config came from. */
export function adapterOf(
  tensors: Map<string, Weight>,
  config: AdapterConfig,
  path: string,
  configName: string,
): Adapter {
  const factors = new Map<string, Partial<Record<string, Weight>>>();
  const replacements = new Map<string, Weight>();
  for (const [stored, tensor] of tensors) {
    const name = stored.replace(/^base_model\.model\./, "");
    const [, module, factor] = FACTOR.exec(name) ?? [];
    if (module) factors.set(module, { ...factors.get(module), [factor!]: tensor });
    else if (/lora_|trainable_tokens|original_module/.test(name)) {
      throw new UserError(`${path} has ${name}, which is not implemented. ${MERGE}.`);
    } else replacements.set(name.replace(/\.(?:base_layer|modules_to_save(?:\.default)?)\./, "."), tensor);
  }
  if (factors.size === 0) throw new UserError(`${path} holds no LoRA weights. Check that it was saved whole.`);

  const updates = [...factors].map(([module, { A: down, B: up }]): [string, Update] => {
    const rank = valueFor(module, config.rank_pattern) ?? config.r;
    if (down?.shape[0] !== rank || up?.shape[1] !== rank) {
      throw new UserError(`${path} has no lora_A and lora_B of rank ${rank} for ${module}. Check r in ${configName}.`);
    }
    const alpha = valueFor(module, config.alpha_pattern) ?? config.lora_alpha;
    return [module, { up, down, scale: alpha / (config.use_rslora ? Math.sqrt(rank) : rank) }];
  });
  return { updates: new Map(updates), replacements };
}
