import { spawnSync } from "node:child_process";
import { availableParallelism, cpus, release, totalmem } from "node:os";
import { counted } from "../../src/common/text";
import type { Report } from "./report.mts";

const ASK_TORCH = `
import torch, transformers
print("cuda" if torch.cuda.is_available() else "cpu", torch.__version__, transformers.__version__)`;

/** Where PyTorch will run; null if this Python cannot run it. */
export function torchDeviceOf(python: string, report: Report): string | null {
  const { status, stdout } = spawnSync(python, ["-c", ASK_TORCH], { encoding: "utf8" });
  if (status !== 0) {
    report.paragraph("No Python with torch and transformers was found (see `--python`), so only our runtime is tried.");
    return null;
  }
  const [device, torch, transformers] = stdout.trim().split(" ");
  report.paragraph(`PyTorch ${torch} runs on ${device}, with transformers ${transformers}.`);
  return device!;
}

export function describeMachine(report: Report): void {
  const query = ["--query-gpu=name,driver_version,memory.total", "--format=csv,noheader"];
  const { status, stdout } = spawnSync("nvidia-smi", query, { encoding: "utf8" });
  report.paragraph(
    `Linux ${release()}; ${cpus()[0]?.model.trim()}, ${counted(availableParallelism(), "thread")}; ` +
      `${Math.round(totalmem() / 1e9)} GB of memory. NVIDIA GPUs: ${status === 0 ? stdout.trim().replaceAll("\n", "; ") : "none"}.`,
  );
}
