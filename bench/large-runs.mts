/**
 * What large runs cost: the commands against a bare JSON.parse, and opening 200 steps as the editor does.
 *
 *   npx tsx bench/large-runs.mts [--rollouts FILE] [--release CLI.js] [--groups 512] [commands] [unscored] [training] [opening]
 */
import { median, range } from "d3-array";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { ROOT } from "../scripts/support.mts";
import { resolveSettings } from "../src/method/settings";
import { RunReader } from "../src/service/client";
import { importTraces } from "../src/rollouts/import";
import { FIRST_VIEW } from "../src/features/overview/overview-page";
import { writeRun, type RunShape } from "./generated-run.mts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rollouts: { type: "string", default: "../shared/rollouts/llama3b_amc23_all_step800.json" },
    release: { type: "string" },
    groups: { type: "string", default: "512" },
    repeats: { type: "string", default: "3" },
    open: { type: "string" },
  },
});
const CLI = join(ROOT, "dist/cli.js");
const BARE_PARSE = `require("readline").createInterface({ input: require("fs").createReadStream(process.argv[1]) }).on("line", JSON.parse)`;
const rounded = (value: number): number => Number(value.toFixed(1));

async function open(path: string): Promise<Record<string, number>> {
  const [settings, started] = [resolveSettings(), performance.now()];
  const seconds = (): number => (performance.now() - started) / 1000;
  const listener = { changed() {}, warn: console.warn, stopped: console.error };
  const reader = new RunReader({ paths: [path], layout: {}, settings }, listener, join(ROOT, "dist"));
  await reader.ask("open", null);
  for (let first = Infinity; ;) {
    const asked = performance.now();
    const { steps, progress } = await reader.ask("overview", { settings, view: FIRST_VIEW });
    if (steps.length > 1) first = Math.min(first, seconds());
    if (progress === "") {
      const whole = seconds();
      await reader.ask("overview", { settings, view: { ...FIRST_VIEW, order: "hard" } });
      const result = {
        traces: reader.outline.size,
        "first curves, s": first,
        "whole, s": whole,
        "then sorted anew, s": seconds() - whole,
        "peak MB": process.resourceUsage().maxRSS / 1000,
      };
      await reader.close();
      return result;
    }
    // As the editor's page does.
    await delay(Math.max(300, (performance.now() - asked) / 0.3));
  }
}

async function measureAll(folder: string): Promise<void> {
  const real = (await importTraces([values.rollouts], {}, () => {})).map(({ trace }) => trace);
  const [cache, run] = [join(folder, "cache"), join(folder, "run.merci.jsonl")];
  const env = { ...process.env, XDG_CACHE_HOME: cache };

  /** In all its threads, with nothing cached. */
  const cpuSeconds = (...args: string[]): number =>
    median(range(Number(values.repeats)), () => {
      rmSync(cache, { recursive: true, force: true });
      const report = execFileSync("bash", ["-c", '"$@" >/dev/null 2>&1 && times', "-", process.execPath, ...args], {
        env,
        encoding: "utf8",
      });
      return [...report.matchAll(/(\d+)m([\d.]+)s/g)].reduce(
        (total, [, minutes, seconds]) => total + 60 * Number(minutes) + Number(seconds),
        0,
      );
    })!;
  const write = (path: string, shape: RunShape): number => {
    rmSync(path, { recursive: true, force: true });
    return writeRun(path, real, shape);
  };
  const usual = { steps: 4, groups: Number(values.groups), prompts: 17_000, tokens: 1500 };
  const dumps = join(folder, "dumps");
  const training: RunShape = {
    ...usual,
    steps: 200,
    tokens: 2000,
    kind: "unscored",
    order: "interleaved",
    isFolder: true,
  };

  const parts: Record<string, () => object[]> = {
    commands: () =>
      (
        [
          ["kernel", "grouped"],
          ["kernel", "shuffled"],
          ["plain", "grouped"],
          ["plain", "shuffled"],
          ["fourier", "interleaved"],
        ] as const
      ).map(([kind, order]) => {
        write(run, { ...usual, kind, order });
        const bare = cpuSeconds("-e", BARE_PARSE, run);
        const ratios = ["explain --csv", "explain --json", "overview"].map(
          (command) => [command, rounded(cpuSeconds(CLI, ...command.split(" "), run) / bare)] as const,
        );
        return {
          kind,
          order,
          MB: Math.round(statSync(run).size / 1e6),
          "JSON.parse, s": rounded(bare),
          ...Object.fromEntries(ratios),
        };
      }),
    unscored() {
      const dump = join(folder, "dump.jsonl");
      const tokens = write(dump, { ...usual, kind: "unscored", order: "interleaved" });
      const own = cpuSeconds(CLI, "overview", dump) / tokens;
      // It reads the dump once as each side.
      const old = values.release ? cpuSeconds(values.release, "compare", dump, dump) / (2 * tokens) : NaN;
      return [
        {
          tokens,
          "overview, ns a token": Math.round(own * 1e9),
          "release's compare": Math.round(old * 1e9),
          ratio: rounded(old / own),
        },
      ];
    },
    training() {
      write(dumps, training);
      const own = cpuSeconds(CLI, "overview", dumps);
      const old = values.release ? cpuSeconds(values.release, "overview", dumps) : NaN;
      return [{ "overview, CPU s": rounded(own), "release's": rounded(old), ratio: Number((own / old).toFixed(2)) }];
    },
    opening() {
      write(dumps, training);
      const gigabytes = readdirSync(dumps).reduce((total, name) => total + statSync(join(dumps, name)).size / 1e9, 0);
      rmSync(cache, { recursive: true, force: true });
      // A process for each, so that the peaks are their own.
      return ["first", "second", "third"].map((time) => {
        const args = [...process.execArgv, fileURLToPath(import.meta.url), "--open", dumps];
        const figures = JSON.parse(execFileSync(process.execPath, args, { env, encoding: "utf8" })) as Record<
          string,
          number
        >;
        return {
          time,
          GB: rounded(gigabytes),
          ...Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, rounded(value)])),
        };
      });
    },
  };
  for (const [name, part] of Object.entries(parts))
    if (positionals.length === 0 || positionals.includes(name)) console.table(part());
}

if (values.open) console.log(JSON.stringify(await open(values.open)));
else {
  const folder = mkdtempSync(join(tmpdir(), "merci-large-"));
  await measureAll(folder).finally(() => rmSync(folder, { recursive: true }));
}
