import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compact, counted } from "../../src/common/text";
import { sum } from "../../src/method/statistics";
import { environmentFor } from "../../src/model/devices/cuda-libraries";
import { knownGpus } from "../../src/model/devices/nvidia";
import { stubMachine } from "../../test/support/cuda";
import { linesOf, type Bench } from "./bench.mts";
import { QWEN_7B } from "./random-checkpoint.mts";
import { printCost, runProduct, type Cost } from "./timing.mts";

const LOADER = fileURLToPath(new URL("load-model.mts", import.meta.url));
const LENGTHS = [2048, 4096, 8192, 16_384];

function scoreOne(bench: Bench, { model, head }: { model: string; head: string }, tokens: number): Cost {
  const [input, out] = [bench.fileOf([{ response: bench.text(tokens) }]), bench.freshPath()];
  const cost = runProduct("score", input, "--model", model, "--head", head, "--out", out, ...bench.deviceFlags);
  const scored = linesOf(out)[0]!.inverse_counts?.length ?? 0;
  printCost(counted(scored, "token"), cost, scored);
  return cost;
}

/** It writes 15 GB to the temporary folder. */
export function sevenBillion(bench: Bench): void {
  const modelAndHead = bench.modelAndHead(QWEN_7B);
  console.log(`\nOne trace on the Qwen2.5-7B shape, ${counted(modelAndHead.layers, "layer")}`);
  scoreOne(bench, modelAndHead, 512);
}

/** The host's memory for loading the 7B shape on CUDA in fp16. With no GPU, the real provider runs on stub libraries. */
export async function halfPrecisionLoad(bench: Bench): Promise<void> {
  const { model, layers } = bench.modelAndHead(QWEN_7B);
  const stubs = knownGpus().length === 0 && (await stubMachine(bench.freshPath()));
  const allocations = bench.freshPath();
  const env = stubs
    ? { ...process.env, LD_LIBRARY_PATH: `${stubs.provider}:${stubs.libraries}`, STUB_CUDA_LOG: allocations }
    : environmentFor({ device: "cuda" });
  const args = ["--import", "tsx", LOADER, model, JSON.stringify({ device: "cuda", precision: "fp16" })];
  const { budget, peak, held, seconds, cpuSeconds } = JSON.parse(
    execFileSync(process.execPath, args, { env, encoding: "utf8" }),
  ) as Record<"budget" | "peak" | "held" | "seconds" | "cpuSeconds", number>;
  console.log(
    `\nLoading ${counted(layers, "layer")} of the Qwen2.5-7B shape in fp16, on ${stubs ? "stub libraries" : "CUDA"}`,
  );
  console.log(
    `  The peak is ${compact(peak)} GB, which is ${(peak / budget).toFixed(2)} times the budget of ${compact(budget)} GB`,
  );
  console.log(
    `  It took ${compact(seconds)} s and ${compact(cpuSeconds)} CPU s, and the host then holds ${compact(held)} GB`,
  );
  if (!stubs) return;
  const asked = sum(readFileSync(allocations, "utf8").split("\n").map(Number));
  console.log(`  The provider asked the device for ${compact(asked / 1e9)} GB`);
}

export function longTraces(bench: Bench): void {
  const modelAndHead = bench.modelAndHead();
  console.log(`\nOne long trace, ${counted(modelAndHead.layers, "layer")}`);
  const peaks = LENGTHS.map((tokens) => scoreOne(bench, modelAndHead, tokens).peakBytes);
  const growth = LENGTHS.slice(1).map((tokens, at) => (peaks[at + 1]! - peaks[at]!) / (tokens - LENGTHS[at]!) / 1e3);
  console.log(
    `  Each doubling added ${growth.map((kilobytes) => kilobytes.toFixed(0)).join(", ")} KB for each new token`,
  );
}
