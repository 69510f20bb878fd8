/** Whether a device changes what a user would conclude. Random weights cannot tell, so it scores the example. */
import { group, max, median } from "d3-array";
import { execFileSync } from "node:child_process";
import { CLI, EXAMPLE } from "../../scripts/support.mts";
import { counted, decimal } from "../../src/common/text";
import { rankCorrelation } from "../../src/features/trace/ranks";
import { known, mean } from "../../src/method/statistics";
import { linesOf, type Bench } from "./bench.mts";
import { runProduct } from "./timing.mts";

interface Explained {
  group: string;
  bonus: number;
  decisions: string[];
}

const share = (marks: readonly boolean[]): string => `${(100 * mean(marks.map(Number))).toFixed(2)}%`;

function explained(run: string): Explained[] {
  const lines = execFileSync(process.execPath, [CLI, "explain", run, "--json"], {
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  return lines
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line) as Explained);
}

/** Of two runs of the same traces. */
export function describeAgreement(triedRun: string, exactRun: string): string {
  const tried = explained(triedRun);
  const pairs = explained(exactRun).map((right, index) => ({ right, found: tried[index]! }));
  const decisions = pairs.flatMap(({ right, found }) =>
    right.decisions.map((one, token) => one === found.decisions[token]),
  );
  const groups = [...group(pairs, ({ right }) => right.group).values()];
  const correlations = groups.map((members) =>
    rankCorrelation(
      members.map(({ right }) => right.bonus),
      members.map(({ found }) => found.bonus),
    ),
  );
  const twos = groups.flatMap((members) =>
    members.flatMap((a, index) => members.slice(0, index).map((b) => ({ a, b }))),
  );
  const orders = twos.map(
    ({ a, b }) => Math.sign(a.right.bonus - b.right.bonus) === Math.sign(a.found.bonus - b.found.bonus),
  );
  const gaps = twos.map(({ a, b }) => Math.abs(a.right.bonus - b.right.bonus) / Math.max(a.right.bonus, b.right.bonus));
  const swapped = gaps.filter((_, at) => !orders[at]);
  const changes = pairs.flatMap(({ right, found }) => (right.bonus > 0 ? found.bonus / right.bonus - 1 : []));
  const inPercent = (change: number): string => `${(100 * change).toFixed(2)}%`;
  return [
    `  A bonus changes by ${inPercent(median(changes, Math.abs)!)} in the median, and the mean change is ${inPercent(mean(changes))}`,
    `  ${share(decisions)} of ${counted(decisions.length, "filter decision")} are the same`,
    `  ${share(orders)} of ${counted(orders.length, "pair")} within a group have their bonuses in the same order`,
    `  Two bonuses lie ${inPercent(median(gaps)!)} apart in the median, and two that are swapped ${inPercent(median(swapped) ?? 0)}, at most ${inPercent(max(swapped) ?? 0)}`,
    `  Spearman's correlation within a group is ${decimal(mean(known(correlations)))} on average`,
  ].join("\n");
}

export function agreement(bench: Bench): void {
  const scoreWith = (...flags: string[]): { placement: string; run: string } => {
    const run = bench.freshPath(".merci.jsonl");
    runProduct("score", EXAMPLE.run, "--head", EXAMPLE.head, "--out", run, ...flags);
    const { device, precision } = linesOf(run)[0]!.merci!;
    return { placement: `${device} ${precision}`, run };
  };
  const [tried, exact] = [scoreWith(...bench.deviceFlags), scoreWith("--device", "cpu", "--precision", "fp32")];
  console.log(`\nThe example on ${tried.placement}, against ${exact.placement}`);
  console.log(describeAgreement(tried.run, exact.run));
}
