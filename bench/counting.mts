/** Does a fitted head count? Shows 60 traces to it 0 to 16 times each, and compares their u with 1 / (1 + N). */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CLI, runOrExit } from "../scripts/support.mts";
import { DEFAULT_MODEL } from "../src/common/defaults";
import { known } from "../src/merci/statistics";
import { readRun } from "../src/runs/read";
import { importTraces } from "../src/traces/import";
import { jsonLines, type Trace } from "../src/traces/trace";

const VISITS = [0, 1, 2, 4, 8, 16];
const TRACES = 60;

const [file, model = DEFAULT_MODEL] = process.argv.slice(2);
if (!file) throw new Error("Usage: npx tsx bench/counting.mts ROLLOUTS [MODEL]");

const scratch = mkdtempSync(join(tmpdir(), "merci-counting-"));
const visitsOf = (index: number): number => VISITS[index % VISITS.length]!;
function save(name: string, traces: Trace[]): string {
  writeFileSync(join(scratch, name), [...jsonLines(traces)].join(""));
  return join(scratch, name);
}

// One trace of each group, so that no two share a prompt.
const byGroup = new Map((await importTraces([file], {}, console.warn)).map(({ trace }) => [trace.group, trace]));
const traces = [...byGroup.values()].slice(0, TRACES);
const shown = traces.flatMap((trace, index) => new Array<Trace>(visitsOf(index)).fill(trace));
const [head, out] = [join(scratch, "head"), join(scratch, "run")];
runOrExit(process.execPath, [CLI, "fit", save("shown", shown), "--model", model, "--out", head]);
runOrExit(process.execPath, [CLI, "score", save("all", traces), "--head", head, "--out", out]);

const run = await readRun(out, console.warn);
console.table(
  VISITS.map((visits) => {
    const scored = run.traces.filter(({ index }) => visitsOf(index) === visits);
    const counts = scored.flatMap(({ measurement }) => known(measurement?.inverseCounts ?? [])).sort((a, b) => a - b);
    return {
      N: visits,
      "median u": counts[counts.length >> 1]?.toFixed(3),
      "1 / (1 + N)": (1 / (1 + visits)).toFixed(3),
    };
  }),
);
rmSync(scratch, { recursive: true });
