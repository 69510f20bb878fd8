import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../common/files";

const CHECKPOINT_HEAD = "merci.head.safetensors";

export interface SavedHead {
  path: string;
  /** The last step that it has counted; 0 for the head that training started with. */
  step: number;
}

/** The heads that training or a replay left in its output folder, in order; none for any other path. */
export function savedHeadsIn(folder: string): SavedHead[] {
  if (!isFolder(folder)) return [];
  const checkpoints = readdirSync(folder).flatMap((name) => {
    const step = /^(?:checkpoint-|global_step_)(\d+)$/.exec(name)?.[1];
    return step ? [{ path: join(folder, name, CHECKPOINT_HEAD), step: Number(step) }] : [];
  });
  return [{ path: join(folder, "start.head.safetensors"), step: 0 }, ...checkpoints]
    .filter(({ path }) => existsSync(path))
    .sort((a, b) => a.step - b.step);
}

export function headBefore(saved: readonly SavedHead[], step: number): SavedHead | undefined {
  return saved.findLast((head) => head.step < step);
}
