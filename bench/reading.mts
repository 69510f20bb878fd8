/**
 * Opens generated runs as the editor does, and times the first group and the whole pass.
 *
 *   npx tsx bench/reading.mts [--traces 100000]
 */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { ROOT } from "../scripts/support.mts";
import { writeAtomically } from "../src/common/files";
import { RunReader } from "../src/reader/client";
import { WHOLE_TABLE } from "../src/inspect/table";
import { resolveSettings } from "../src/merci/settings";
import { DEFAULT_DISPLAY } from "../src/views/display";
import { subjectOf } from "../src/views/subject";
import { layOutTrace } from "../src/views/trace-page";
import { syntheticTrace } from "./synthetic.mts";

/** Makes a trace of 10 kB. */
const TOKENS = 500;
const [GROUP, STEP] = [8, 1024];

function* lines(count: number): Generator<string> {
  const samples = Array.from({ length: 64 }, (_, seed) => {
    const { tokens, response, inverse_counts: counts } = syntheticTrace(TOKENS, seed);
    return JSON.stringify({ response, tokens, inverse_counts: counts!.map((u) => Number(u!.toPrecision(6))) }).slice(1);
  });
  for (let at = 0; at < count; at++) {
    const group = Math.floor(at / GROUP);
    const opening = JSON.stringify({
      group: `q${group}`,
      step: Math.floor(at / STEP),
      prompt: `Think ${group}.`,
      reward: at % 2,
    });
    yield `${opening.slice(0, -1)},${samples[at % samples.length]}\n`;
  }
}

async function measure(path: string): Promise<Record<string, number>> {
  const settings = resolveSettings();
  const lens = { settings, saved: settings };
  const started = performance.now();
  const seconds = (): number => (performance.now() - started) / 1000;
  let ended = (): void => {};
  const whole = new Promise<void>((resolve) => (ended = resolve));
  const listener = { changed: () => reader.outline.isBeingRead || ended(), warn: console.warn, stopped: console.error };
  const reader: RunReader = new RunReader({ paths: [path], layout: {} }, listener, join(ROOT, "dist"));
  await reader.ask("open", null);
  const group = await reader.load(reader.outline.groups[0]!);
  layOutTrace(subjectOf({ run: path, trace: 0 }, reader.outline, group, lens), DEFAULT_DISPLAY);
  const first = seconds();
  await whole;
  const [read, peakRead] = [seconds(), process.resourceUsage().maxRSS / 1000];
  await reader.ask("page", { lens, view: { page: "table", query: WHOLE_TABLE, offset: 0 } });
  const result = {
    traces: reader.outline.size,
    MB: statSync(path).size / 1e6,
    "first group, s": first,
    "whole pass, s": read,
    "peak MB": peakRead,
    "then the table, s": seconds() - read,
    "peak MB with it": process.resourceUsage().maxRSS / 1000,
  };
  await reader.close();
  return result;
}

const { values } = parseArgs({
  options: { traces: { type: "string", default: "100000" }, measure: { type: "string" } },
});
if (values.measure) console.log(JSON.stringify(await measure(values.measure)));
else {
  const folder = mkdtempSync(join(tmpdir(), "merci-reading-"));
  const rows: Record<string, number>[] = [];
  try {
    for (const count of [Number(values.traces) / 10, Number(values.traces)]) {
      const path = join(folder, "run.merci.jsonl");
      await writeAtomically(path, lines(count));
      // A process for each, so that the peaks are their own.
      const args = [...process.execArgv, fileURLToPath(import.meta.url), "--measure", path];
      rows.push(JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" })) as Record<string, number>);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
  console.table(
    rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, Number(value.toFixed(1))]))),
  );
  console.log(
    `Ten times the input took ${(rows[1]!["whole pass, s"]! / rows[0]!["whole pass, s"]!).toFixed(1)} times as long.`,
  );
}
