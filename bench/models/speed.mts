/** The product and the transformers script in turn, on the same input. Both load their model within the time. */
import { group, least, median, range } from "d3-array";
import { counted } from "../../src/common/text";
import { largestOf, sum } from "../../src/method/statistics";
import type { Trace } from "../../src/rollouts/trace";
import { linesOf, type Bench } from "./bench.mts";
import { printCost, runProduct, runScript, type Cost } from "./timing.mts";

/** How the script batches, and its precision. */
interface Way {
  job: "one-by-one" | "batches";
  precision: string;
}

const GROUP_SIZE = 8;
const TRIAL_TOKENS = 1000;
const SAMPLED_TOKENS = 128;

function printRatio(when: string, product: Cost, script: Cost): void {
  const ratio = (key: keyof Cost): string => (script[key] / product[key]).toFixed(2);
  console.log(
    `  ${when}: ${ratio("seconds")} times the script's speed by the clock, ${ratio("cpuSeconds")} by CPU time`,
  );
}

function less(whole: Cost, part: Cost): Cost {
  return { ...whole, seconds: whole.seconds - part.seconds, cpuSeconds: whole.cpuSeconds - part.cpuSeconds };
}

/** A device's first use of a model includes its check, which later ones do not. */
function checkDeviceFirst(bench: Bench, { model, head }: { model: string; head: string }): void {
  if (bench.options.device === "cpu" && bench.options.precision !== "int8") return;
  const input = bench.fileOf([{ response: bench.text(2) }]);
  runProduct("score", input, "--model", model, "--head", head, "--out", bench.freshPath(), ...bench.deviceFlags);
}

function medianOf(costs: readonly Cost[]): Cost {
  const of = (key: keyof Cost): number => median(costs, (cost) => cost[key])!;
  return { seconds: of("seconds"), cpuSeconds: of("cpuSeconds"), peakBytes: of("peakBytes") };
}

function printAgreement(counts: readonly (number | null)[], expected: readonly (number | null)[]): void {
  if (expected.length !== counts.length)
    return console.log(`  The product scored ${counted(counts.length, "token")}, and the script ${expected.length}`);
  const error = largestOf(counts.map((u, token) => Math.abs(u! / expected[token]! - 1)));
  console.log(`  Each u of ${counted(counts.length, "token")} is within ${error.toExponential(0)} of the script's`);
}

/** Gives the median cost of each. The first round tries each way of the script, and the others repeat the fastest. */
function scoreInTurn(
  bench: Bench,
  { model, head }: { model: string; head: string },
  traces: Partial<Trace>[],
  ways: Way[],
): { product: Cost; script: Cost | null; way: Way | undefined } {
  const input = bench.fileOf(
    traces.map(({ group, prompt, messages, response }) => ({ group, prompt, messages, response })),
  );
  const { python, rounds } = bench.options;
  const [products, scripts]: [Cost[], Cost[]] = [[], []];
  for (const round of range(rounds)) {
    const out = bench.freshPath();
    const flags = [input, "--model", model, "--head", head, "--out", out];
    const countsWritten = (): (number | null)[] => linesOf(out).flatMap((line) => line.inverse_counts ?? []);
    products.push(runProduct("score", ...flags, ...bench.deviceFlags));
    const counts = countsWritten();
    const { device = "", precision = "" } = linesOf(out)[0]!.merci!;
    printCost(`merci-lens, ${device} ${precision}`, products.at(-1)!, counts.length);
    if (!python) continue;
    const tried = ways.map((way) => {
      const cost = runScript(python, way.job, ...flags, "--device", device, "--precision", way.precision);
      printCost(`transformers, ${cost.device} ${way.precision}, ${way.job}`, cost, counts.length);
      if (round === 0) printAgreement(counts, countsWritten());
      return { way, cost };
    });
    const faster = least(tried, ({ cost }) => cost.seconds)!;
    scripts.push(faster.cost);
    ways = [faster.way];
  }
  return { product: medianOf(products), script: python ? medianOf(scripts) : null, way: ways[0] };
}

/** Without such instructions, bf16 is many times slower, and is not worth waiting for on a whole workload. */
function precisionsWorthTrying(bench: Bench, modelAndHead: { model: string; head: string }): string[] {
  const { python, device } = bench.options;
  if (!python) return [];
  const input = bench.fileOf([{ prompt: bench.text(1), response: bench.text(TRIAL_TOKENS) }]);
  const flags = [input, "--model", modelAndHead.model, "--head", modelAndHead.head, "--out", bench.freshPath()];
  const trials = ["fp32", "bf16"].map((precision) => {
    const cost = runScript(python, "one-by-one", ...flags, "--device", device, "--precision", precision);
    printCost(`transformers, ${cost.device} ${precision}, a trial`, cost, TRIAL_TOKENS);
    return { precision, seconds: cost.seconds };
  });
  const best = least(trials, ({ seconds }) => seconds)!;
  return trials.filter(({ seconds }) => seconds < 1.5 * best.seconds).map(({ precision }) => precision);
}

function compareScoring(bench: Bench, workloads: Record<string, Partial<Trace>[]>): void {
  const modelAndHead = bench.modelAndHead();
  checkDeviceFirst(bench, modelAndHead);
  console.log(`\nA model of ${counted(modelAndHead.layers, "layer")}`);
  const precisions = precisionsWorthTrying(bench, modelAndHead);
  const ways = precisions.flatMap((precision) =>
    (["one-by-one", "batches"] as const).map((job) => ({ job, precision })),
  );
  for (const [title, traces] of Object.entries(workloads)) {
    console.log(`\nScoring ${title}`);
    const { product, script, way } = scoreInTurn(bench, modelAndHead, traces, ways);
    if (!script || !way) continue;
    console.log("  Only starting and loading:");
    const loading = scoreInTurn(bench, modelAndHead, [{ prompt: bench.text(1), response: bench.text(2) }], [way]);
    printRatio("In all", product, script);
    printRatio("Once loaded", less(product, loading.product), less(script, loading.script!));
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
  const { model, head, layers } = bench.modelAndHead();
  checkDeviceFirst(bench, { model, head });
  const out = bench.freshPath();
  const flags = [
    bench.fileOf([{ messages: [{ role: "user", content: bench.text(70) }] }]),
    "--out",
    out,
    "--max-tokens",
    String(SAMPLED_TOKENS),
  ];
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
    precision === "int8" ? "fp32" : precision,
  );
  printCost(`transformers, ${script.device}, generate`, script, tokensWritten());
  printRatio("In all", product, script);
}
