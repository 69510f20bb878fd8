/** Whether a device changes what a user would conclude. Random weights cannot tell, so it scores the example. */
import { group } from "d3-array";
import { execFileSync } from "node:child_process";
import { CLI, EXAMPLE } from "../../scripts/support.mts";
import { counted, decimal } from "../../src/common/text";
import { rankCorrelation } from "../../src/inspect/ranks";
import { known, mean } from "../../src/merci/statistics";
import { linesOf, type Bench } from "./bench.mts";
import { runProduct } from "./timing.mts";

interface Explained {
  group: string;
  bonus: number;
  decisions: string[];
}

const share = (marks: readonly boolean[]): string => `${(100 * mean(marks.map(Number))).toFixed(2)}%`;

export function agreement(bench: Bench): void {
  const scoreWith = (...flags: string[]): { placement: string; traces: Explained[] } => {
    const out = bench.freshPath(".merci.jsonl");
    runProduct("score", EXAMPLE.run, "--head", EXAMPLE.head, "--out", out, ...flags);
    const { device, precision } = linesOf(out)[0]!.merci!;
    const lines = execFileSync(process.execPath, [CLI, "explain", out, "--json"], { encoding: "utf8" }).trimEnd();
    return {
      placement: `${device} ${precision}`,
      traces: lines.split("\n").map((line) => JSON.parse(line) as Explained),
    };
  };
  const [tried, exact] = [scoreWith(...bench.deviceFlags), scoreWith("--device", "cpu", "--precision", "fp32")];
  const pairs = exact.traces.map((right, index) => ({ right, found: tried.traces[index]! }));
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
  const orders = groups.flatMap((members) =>
    members.flatMap((a, index) =>
      members
        .slice(0, index)
        .map((b) => Math.sign(a.right.bonus - b.right.bonus) === Math.sign(a.found.bonus - b.found.bonus)),
    ),
  );
  console.log(`\nThe example on ${tried.placement}, against ${exact.placement}`);
  console.log(`  ${share(decisions)} of ${counted(decisions.length, "filter decision")} are the same`);
  console.log(
    `  ${share(orders)} of ${counted(orders.length, "pair")} within a group have their bonuses in the same order`,
  );
  console.log(`  Spearman's correlation within a group is ${decimal(mean(known(correlations)))} on average`);
}
