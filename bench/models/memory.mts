import { counted } from "../../src/common/text";
import { linesOf, type Bench } from "./bench.mts";
import { QWEN_7B } from "./random-checkpoint.mts";
import { printCost, runProduct, type Cost } from "./timing.mts";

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
  const instruments = bench.instruments(QWEN_7B);
  console.log(`\nOne trace on the Qwen2.5-7B shape, ${counted(instruments.layers, "layer")}`);
  scoreOne(bench, instruments, 512);
}

export function longTraces(bench: Bench): void {
  const instruments = bench.instruments();
  console.log(`\nOne long trace, ${counted(instruments.layers, "layer")}`);
  const peaks = LENGTHS.map((tokens) => scoreOne(bench, instruments, tokens).peakBytes);
  const growth = LENGTHS.slice(1).map((tokens, at) => (peaks[at + 1]! - peaks[at]!) / (tokens - LENGTHS[at]!) / 1e3);
  console.log(
    `  Each doubling added ${growth.map((kilobytes) => kilobytes.toFixed(0)).join(", ")} KB for each new token`,
  );
}
