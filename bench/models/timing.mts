/** Runs the product's command line or the transformers script as a user would, and says what that cost. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CLI } from "../../scripts/support.mts";
import { largestOf, sum } from "../../src/method/statistics";

const BASELINE = fileURLToPath(new URL("baseline.py", import.meta.url));
const RECORDER = new URL("record-usage.mjs", import.meta.url).href;

export interface Cost {
  /** From the start of the process to its end. */
  seconds: number;
  cpuSeconds: number;
  /** Of the largest process. A GPU's own memory is not counted. */
  peakBytes: number;
}

export function timed(command: string, args: string[], env = {}): { seconds: number; stdout: string } {
  const started = performance.now();
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: "utf8", env: { ...process.env, ...env } });
  if (status !== 0) throw new Error(`${[command, ...args].join(" ")} failed:\n${stderr}`);
  for (const warning of stderr.match(/^warning: .*/gm) ?? []) console.warn(warning);
  return { seconds: (performance.now() - started) / 1000, stdout };
}

export function runProduct(...args: string[]): Cost {
  const folder = mkdtempSync(join(tmpdir(), "merci-usage-"));
  try {
    const env = { NODE_OPTIONS: `--import ${RECORDER}`, MERCI_BENCH_USAGE: folder };
    const { seconds } = timed(process.execPath, [CLI, ...args], env);
    const usages = readdirSync(folder).map(
      (name) => JSON.parse(readFileSync(join(folder, name), "utf8")) as NodeJS.ResourceUsage,
    );
    return {
      seconds,
      cpuSeconds: sum(usages.map((usage) => usage.userCPUTime + usage.systemCPUTime)) / 1e6,
      peakBytes: 1024 * largestOf(usages.map((usage) => usage.maxRSS)),
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** It also brings the libraries into the file cache, so that the first timed run is not the slowest. */
export function canRunScript(python: string): boolean {
  return spawnSync(python, [BASELINE, "--help"]).status === 0;
}

export function runScript(python: string, ...args: string[]): Cost & { device: string } {
  const { seconds, stdout } = timed(python, [BASELINE, ...args]);
  return { seconds, ...(JSON.parse(stdout) as Omit<Cost, "seconds"> & { device: string }) };
}

export function printCost(name: string, { seconds, cpuSeconds, peakBytes }: Cost, tokens: number): void {
  const figures = [
    `${seconds.toFixed(1)} s`,
    `${cpuSeconds.toFixed(1)} CPU s`,
    `${(tokens / seconds).toFixed(1)} tokens/s`,
    `${(peakBytes / 1e9).toFixed(2)} GB`,
  ];
  console.log(`  ${name.padEnd(40)}${figures.map((figure) => figure.padStart(16)).join("")}`);
}
