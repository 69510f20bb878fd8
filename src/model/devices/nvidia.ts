/** What NVIDIA's driver says of this machine's GPUs. */
import { spawnSync } from "node:child_process";
import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";

const MEBIBYTE = 2 ** 20;
const TIME_LIMIT_MS = 30_000;

export interface Gpu {
  /** Its number in nvidia-smi. */
  index: number;
  name: string;
  driver: string;
  /** Null where the driver does not say, as for a GPU that is split with MIG. */
  memory_gb: { total: number; free: number } | null;
}

/** None where there is no nvidia-smi, or where it fails. */
export function listGpus(): Gpu[] {
  const query = ["--query-gpu=index,name,driver_version,memory.total,memory.free", "--format=csv,noheader,nounits"];
  const { status, stdout } = spawnSync("nvidia-smi", query, { encoding: "utf8", timeout: TIME_LIMIT_MS });
  if (status !== 0) return [];
  return [...stdout.matchAll(/^(\d+), (.+), (.+), (.+), (.+)$/gm)].map(([, index, name, driver, ...memory]) => {
    const [total, free] = memory.map((size) => (Number(size) * MEBIBYTE) / 1e9) as [number, number];
    return { index: Number(index), name: name!, driver: driver!, memory_gb: total + free > 0 ? { total, free } : null };
  });
}

let listed: Gpu[] | undefined;

/** Asked once in a process, since nvidia-smi can take seconds. Their free memory is that of the first call. */
export function knownGpus(): Gpu[] {
  return (listed ??= listGpus());
}

export function refuseUnknownGpu(index: number | undefined): void {
  if (index === undefined || knownGpus().some((gpu) => gpu.index === index)) return;
  const numbers = knownGpus().map((gpu) => gpu.index);
  throw new UserError([
    `There is no GPU ${index}: nvidia-smi lists ${numbers.join(", ") || "none"}. Correct `,
    remedy("option", "gpu", "--gpu"),
    ".",
  ]);
}
