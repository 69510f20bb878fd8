/** The files that verl saves under FSDP, one for each process. Only their pickles are read, and only as data. */
import { readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { range } from "d3-array";
import { UserError } from "../common/errors";
import { asItIsNow, refuseIfChanged } from "../common/opened-file";
import { excerpt } from "../common/text";
import type { StoredTensor } from "./tensor/safetensors";
import { sizeOf } from "./tensor/tensor";
import { joined, type Weight } from "./tensor/weight";
import { axisOf, partsOf, type Part } from "../common/torch/distributed";
import { isDict, loadTorchFile } from "../common/torch/load";
import { verlMergeCommand } from "./merge-commands";

const SHARD_FILE = /^model_world_size_([1-9]\d{0,4})_rank_\d+\.pt$/;
const DTYPES: Record<string, string> = { float32: "F32", float16: "F16", bfloat16: "BF16" };

export function hasShards(folder: string): boolean {
  return readdirSync(folder).some((name) => SHARD_FILE.test(name));
}

/** The parts of one tensor that have been found so far. */
class Gathering {
  private readonly parts = new Map<number, StoredTensor>();
  private kind: string | undefined;
  private axis = 0;
  private left = Infinity;

  get isWhole(): boolean {
    return this.left === 0;
  }

  add(part: Part, stored: StoredTensor): void {
    const axis = axisOf(part);
    const kind = [stored.dtype, axis, ...part.wholeShape].join();
    if (this.kind === undefined) [this.kind, this.axis, this.left] = [kind, axis, sizeOf(part.wholeShape)];
    if (kind !== this.kind) throw new UserError("has another shape or precision than in the files before it");
    if (this.parts.has(part.order)) return;
    this.parts.set(part.order, stored);
    this.left -= part.tensor.size;
  }

  weight(): Weight {
    const parts = [...this.parts].sort(([a], [b]) => a - b).map(([, part]) => part);
    return joined(parts, this.axis);
  }
}

async function gatherFile(folder: string, fileName: string, found: Map<string, Gathering>): Promise<void> {
  const path = join(folder, fileName);
  const opened = asItIsNow(realpathSync(path));
  const stateDict = await loadTorchFile(path);
  refuseIfChanged(opened);
  if (!isDict(stateDict)) throw new UserError(`${path} does not hold a state dict. Copy it again.`);
  for (const [name, value] of Object.entries(stateDict)) {
    if (!found.has(name)) found.set(name, new Gathering());
    try {
      // With more processes than rows, the last ones get nothing.
      for (const part of partsOf(value).filter(({ tensor }) => tensor.size > 0)) {
        const { dtype, shape } = part.tensor;
        found.get(name)!.add(part, { ...opened, ...part.tensor.extent(), name, shape, dtype: DTYPES[dtype] ?? dtype });
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(
        `${path} cannot be read as an FSDP shard: ${name} ${error.message}. Check that all of the shards are from ` +
          `one step, or merge them: ${verlMergeCommand(folder, "fsdp")}`,
      );
    }
  }
}

/** The state dict that the shards in a folder make together. */
export async function readShards(folder: string): Promise<Map<string, Weight>> {
  const present = new Set(readdirSync(folder));
  const sizes = [...new Set([...present].flatMap((name) => SHARD_FILE.exec(name)?.[1] ?? []))];
  if (sizes.length > 1) {
    throw new UserError(
      `${folder} holds shards from runs with ${sizes.join(" and ")} processes. Move all but one set away.`,
    );
  }
  const names = range(Number(sizes[0])).map((rank) => `model_world_size_${sizes[0]}_rank_${rank}.pt`);
  const found = new Map<string, Gathering>();
  const unfinished = (): string | undefined => [...found].find(([, { isWhole }]) => !isWhole)?.[0];
  for (const name of names.filter((name) => present.has(name))) {
    await gatherFile(folder, name, found);
    // Under hybrid sharding, the other files are replicas.
    if (found.size > 0 && unfinished() === undefined) {
      return new Map([...found].map(([name, gathering]) => [name, gathering.weight()]));
    }
  }
  const missing = names.filter((name) => !present.has(name));
  throw new UserError(
    missing.length > 0
      ? `${folder} lacks ${missing.length} of its ${names.length} shards: ${excerpt(missing.join(", "), 200)}. ` +
          "Each node of a run saves its own, so copy them all to one folder."
      : `The shards in ${folder} do not make up ${unfinished() ?? "a model"}. Copy them again, all from one step.`,
  );
}
