import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../common/files";

export interface SavedHead {
  path: string;
  /** The last step that it has counted; 0 for the head that training started with. */
  step: number;
}

/** The heads that our trainer left in its output folder, in order; none for any other path. */
export function savedHeadsIn(folder: string): SavedHead[] {
  if (!isFolder(folder)) return [];
  const checkpoints = readdirSync(folder).flatMap((name) => {
    const step = /^checkpoint-(\d+)$/.exec(name)?.[1];
    return step ? [{ path: join(folder, name, "merci.head.safetensors"), step: Number(step) }] : [];
  });
  return [{ path: join(folder, "start.head.safetensors"), step: 0 }, ...checkpoints]
    .filter(({ path }) => existsSync(path))
    .sort((a, b) => a.step - b.step);
}

export function headBefore(saved: readonly SavedHead[], step: number): SavedHead | undefined {
  return saved.findLast((head) => head.step < step);
}
