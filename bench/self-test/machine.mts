import { spawnSync } from "node:child_process";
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
