import { dirname, isAbsolute, relative } from "node:path";
import { greatest, rollup, sum } from "d3-array";
import { UserError } from "../../common/errors";
import type { StoredTensor } from "./safetensors";

/** A model's own bytes must stay under 2 GiB, and are copied more than once on their way to the runtime. */
const MAX_COPIED_BYTES = 1e9;

const isOnDriveOf = (folder: string, file: string): boolean => !isAbsolute(relative(folder, file));

/**
 * The runtime reads weights only from under one folder, and on Windows no folder holds files of two drives. So the
 * folder is on the drive that has most of the weights. The others, such as an adapter's, are copied into the model.
 */
export function weightFolderOf(tensors: readonly StoredTensor[]): { folder: string | null; copied: Set<StoredTensor> } {
  const sizes = [
    ...rollup(
      tensors,
      (some) => sum(some, ({ length }) => length),
      ({ file }) => file,
    ),
  ];
  const besides = (file: string): [string, number][] => sizes.filter(([other]) => isOnDriveOf(file, other));
  const main = greatest(sizes, ([file]) => sum(besides(file), ([, size]) => size))?.[0];
  if (main === undefined) return { folder: null, copied: new Set() };
  const files = new Set(besides(main).map(([file]) => file));
  const copied = tensors.filter(({ file }) => !files.has(file));
  if (sum(copied, ({ length }) => length) > MAX_COPIED_BYTES) {
    throw new UserError(
      `${copied[0]!.file} and ${main} are on different drives, and each drive has over 1 GB of the weights. ` +
        "Move them to one drive.",
    );
  }
  let folder = dirname(main);
  while ([...files].some((file) => relative(folder, file).startsWith(".."))) folder = dirname(folder);
  return { folder, copied: new Set(copied) };
}
