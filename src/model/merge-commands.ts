/** The commands that put together shards which we cannot read. */
import { existsSync } from "node:fs";
import { join } from "node:path";

const quoted = (path: string): string => (/^[\w./:\\-]+$/.test(path) ? path : JSON.stringify(path));

export function verlMergeCommand(folder: string, backend: "fsdp" | "megatron"): string {
  return (
    `python -m verl.model_merger merge --backend ${backend} --local_dir ${quoted(folder)} ` +
    `--target_dir ${quoted(join(folder, "huggingface"))}`
  );
}

/** Null for a folder that holds no such shards. */
export function mergeCommand(folder: string): string | null {
  if (existsSync(join(folder, "dist_ckpt"))) return verlMergeCommand(folder, "megatron");
  const shards = join(folder, "pytorch_model_fsdp_0");
  return existsSync(shards) ? `accelerate merge-weights ${quoted(shards)} ${quoted(folder)}` : null;
}
