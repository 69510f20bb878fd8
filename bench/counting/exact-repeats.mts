/**
 * Does a head count exact repeats? Shows traces to it 0 to 16 times each, and compares their u with 1 / (1 + N).
 *
 *   npx tsx bench/counting/exact-repeats.mts ROLLOUTS [--traces 60] [--model M] [--keep FOLDER]
 */
import { median } from "d3-array";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CLI, runOrExit } from "../../scripts/support.mts";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { areaUnderCurve, rankCorrelation } from "../../src/features/trace/ranks";
import { known, mean } from "../../src/method/statistics";
import { importTraces } from "../../src/rollouts/import";
import { jsonLines, type Trace } from "../../src/rollouts/trace";

const VISITS = [0, 1, 2, 4, 8, 16];

const text = { type: "string" } as const;
const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { traces: text, model: text, keep: text },
});
const { traces: wanted = "60", model = DEFAULT_MODEL, keep } = values;
const folder = keep ?? mkdtempSync(join(tmpdir(), "merci-counting-"));
const read = async (paths: string[]): Promise<Trace[]> =>
  (await importTraces(paths, {}, console.warn)).map(({ trace }) => trace);
function save(name: string, traces: Trace[]): string {
  writeFileSync(join(folder, name), [...jsonLines(traces)].join(""));
  return join(folder, name);
}

// One trace of each group before a second of any. Those of one group are shown equally often, since they share states.
const all = await read(positionals);
const groups = [...new Set(all.map(({ group }) => group))];
const turnOf = (trace: Trace): number =>
  all
    .filter(({ group }) => group === trace.group)
    .reverse()
    .indexOf(trace);
const turns = new Map(all.map((trace) => [trace, turnOf(trace)]));
const traces = all.toSorted((a, b) => turns.get(a)! - turns.get(b)!).slice(0, Number(wanted));
const visitsOf = ({ group }: Trace): number => VISITS[groups.indexOf(group) % VISITS.length]!;

const shown = traces.flatMap((trace) => new Array<Trace>(visitsOf(trace)).fill(trace));
const [head, out] = [join(folder, "head.safetensors"), join(folder, "run.merci.jsonl")];
runOrExit(process.execPath, [CLI, "fit", save("shown.jsonl", shown), "--model", model, "--out", head, "--force"]);
runOrExit(process.execPath, [CLI, "score", save("all.jsonl", traces), "--head", head, "--out", out, "--force"]);

const run = await read([out]);
const countsOf = (trace: Trace): number[] => known(trace.inverse_counts ?? []);
const shownTimes = (visits: number): Trace[] => run.filter((trace) => visitsOf(trace) === visits);
const meansOf = (some: Trace[]): number[] => some.map((trace) => mean(countsOf(trace)));
console.table(
  VISITS.map((visits) => ({
    N: visits,
    "median u": median(shownTimes(visits).flatMap(countsOf))?.toFixed(3),
    "1 / (1 + N)": (1 / (1 + visits)).toFixed(3),
  })),
);
console.table({
  "distinct states counted": run.filter(visitsOf).flatMap(countsOf).length,
  "Spearman, mean u against −N": rankCorrelation(
    meansOf(run),
    run.map((trace) => -visitsOf(trace)),
  )?.toFixed(3),
  "AUC, unseen above seen once": areaUnderCurve(meansOf(shownTimes(0)), meansOf(shownTimes(1)))?.toFixed(3),
});
if (!keep) rmSync(folder, { recursive: true });
