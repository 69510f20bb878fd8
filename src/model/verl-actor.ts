/** A policy that verl saved in FSDP shards, under the names that merging them would give its tensors. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import { readStart, type Weight } from "./tensor/weight";
import { readShards } from "./fsdp-shards";
import { unfused } from "./fused-experts";
import { adapterOf, type Adapter } from "./lora";
import { FINGERPRINT_BYTES, OUTPUT_MATRIX, TOKEN_EMBEDDING } from "./weights";

const LORA_SETTINGS = "lora_train_meta.json";
const loraSchema = z.object({ r: z.int().positive(), lora_alpha: z.number().positive() });

export interface Actor {
  tensors: Map<string, Weight>;
  adapter: Adapter | undefined;
}

/** Without what PEFT adds, and with Gemma 3's language model where transformers saves it. */
function mergedName(name: string): string {
  return name
    .replace(/^base_model\.model\./, "")
    .replace(".base_layer.", ".")
    .replace(/^model\.language_model\./, "language_model.model.");
}

function adapterIn(folder: string, factors: Map<string, Weight>): Adapter {
  const path = join(folder, LORA_SETTINGS);
  const settings = loraSchema.safeParse(existsSync(path) && readJsonFile(path)).data;
  if (settings) return adapterOf(factors, { peft_type: "LORA", ...settings }, folder, LORA_SETTINGS);
  throw new UserError(
    `The shards in ${folder} hold a LoRA adapter, and its scale is not known. Write the lora_rank and lora_alpha ` +
      `that training used to ${path}, in the form {"r": 32, "lora_alpha": 64}.`,
  );
}

/** `isTied` is whether the config has lm_head share the token embeddings. */
export async function openActor(folder: string, isTied: boolean): Promise<Actor> {
  const [tensors, factors] = [new Map<string, Weight>(), new Map<string, Weight>()];
  for (const [name, weight] of await readShards(folder)) {
    if (/\.(?:lora_|modules_to_save|original_module)/.test(name)) factors.set(name, weight);
    else unfused(mergedName(name), weight).forEach((entry) => tensors.set(...entry));
  }
  if (tensors.size === 0) {
    throw new UserError(
      `The shards in ${folder} hold a LoRA adapter without its base model. Save the adapter with PEFT, and name that.`,
    );
  }
  // A state dict lists a tied matrix under both of its names, and a merged checkpoint keeps only the first.
  const [output, embedding] = [tensors.get(OUTPUT_MATRIX), [...tensors].find(([name]) => TOKEN_EMBEDDING.test(name))];
  if (isTied && output && embedding) {
    const isTwin = readStart(output, FINGERPRINT_BYTES).equals(readStart(embedding[1], FINGERPRINT_BYTES));
    if (isTwin) tensors.delete(OUTPUT_MATRIX);
  }
  return { tensors, adapter: factors.size > 0 ? adapterIn(folder, factors) : undefined };
}
