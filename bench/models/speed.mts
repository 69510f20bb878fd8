/** The product and the transformers script in turn, on the same input. Both load their model within the time. */
import { group } from "d3-array";
import { counted } from "../../src/common/text";
import { largestOf, sum } from "../../src/merci/statistics";
import { range } from "../../src/model/tensor";
import type { Trace } from "../../src/traces/trace";
import { linesOf, type Bench } from "./bench.mts";
import { printCost, runProduct, runScript, type Cost } from "./timing.mts";

const GROUP_SIZE = 8;
const SAMPLED_TOKENS = 128;

function printRatio(product: Cost, scripts: Cost[]): void {
  const ratio = (key: keyof Cost): string => (Math.min(...scripts.map((cost) => cost[key])) / product[key]).toFixed(2);
  console.log(`  ${ratio("seconds")} times the script's speed by the clock, and ${ratio("cpuSeconds")} by CPU time`);
}

/** A device's first use of a model includes its check, which later ones do not. */
function checkDeviceFirst(bench: Bench, { model, head }: { model: string; head: string }): void {
  if (bench.options.device === "cpu") return;
  const input = bench.fileOf([{ response: bench.text(2) }]);
  runProduct("score", input, "--model", model, "--head", head, "--out", bench.freshPath(), ...bench.deviceFlags);
}

function compareScoring(bench: Bench, workloads: Record<string, Partial<Trace>[]>): void {
  const { model, head, layers } = bench.instruments();
  checkDeviceFirst(bench, { model, head });
  for (const [title, traces] of Object.entries(workloads)) {
    const input = bench.fileOf(
      traces.map(({ group, prompt, messages, response }) => ({ group, prompt, messages, response })),
    );
    const flags = (out: string): string[] => [input, "--model", model, "--head", head, "--out", out];
    const out = bench.freshPath();
    const product = runProduct("score", ...flags(out), ...bench.deviceFlags);
    const run = linesOf(out);
    const counts = run.flatMap((line) => line.inverse_counts ?? []);
    const { device = "", precision = "" } = run[0]!.merci!;
    console.log(`\nScoring ${title}: ${counted(counts.length, "response token")}, ${counted(layers, "layer")}`);
    printCost(`merci-lens, ${device} ${precision}`, product, counts.length);

    const { python } = bench.options;
    if (!python) continue;
    const scripts = ["one-by-one", "batches"].map((job) => {
      const cost = runScript(python, job, ...flags(out), "--device", device, "--precision", precision);
      printCost(`transformers, ${cost.device} ${precision}, ${job}`, cost, counts.length);
      return cost;
    });
    printRatio(product, scripts);
    const expected = linesOf(out).flatMap((line) => line.inverse_counts!);
    if (expected.length !== counts.length) throw new Error("The script and the product scored different tokens.");
    const error = largestOf(counts.map((u, token) => Math.abs(u! / expected[token]! - 1)));
    console.log(`  No u differs from the script's by more than ${error.toExponential(0)} of it`);
  }
}

export function wholeFile(bench: Bench): void {
  compareScoring(bench, { "all the rollouts": bench.options.rollouts });
}

export function pairsOfGroups(bench: Bench): void {
  const groups = [...group(bench.options.rollouts, (trace) => trace.group).values()];
  const pairs = [0, 2, 4]
    .filter((first) => first < groups.length)
    .map((first) => [`groups ${first + 1} and ${first + 2}`, groups.slice(first, first + 2).flat()] as const);
  compareScoring(bench, Object.fromEntries(pairs));
}

export function longPrompt(bench: Bench): void {
  const prompt = bench.text(2000);
  const traces = range(GROUP_SIZE).map(() => ({ prompt, response: bench.text(250) }));
  compareScoring(bench, { "a group with a 2,000-token prompt": traces });
}

export function sampling(bench: Bench): void {
  const { model, head, layers } = bench.instruments();
  checkDeviceFirst(bench, { model, head });
  const out = bench.freshPath();
  const flags = [bench.fileOf([{ prompt: bench.text(100) }]), "--out", out, "--max-tokens", String(SAMPLED_TOKENS)];
  const tokensWritten = (): number => sum(linesOf(out).map((line) => line.response_ids!.length));

  const product = runProduct("sample", ...flags, "--policy", model, "-n", String(GROUP_SIZE), ...bench.deviceFlags);
  const { device, precision } = linesOf(out)[0]!.merci!.sampling as { device: string; precision: string };
  console.log(`\nSampling a group: ${counted(tokensWritten(), "token")}, ${counted(layers, "layer")}`);
  printCost(`merci-lens, ${device} ${precision}`, product, tokensWritten());
  const { python } = bench.options;
  if (!python) return;
  const script = runScript(
    python,
    "generate",
    ...flags,
    "--model",
    model,
    "--device",
    device,
    "--precision",
    precision,
  );
  printCost(`transformers, ${script.device} ${precision}, generate`, script, tokensWritten());
  printRatio(product, [script]);
}
