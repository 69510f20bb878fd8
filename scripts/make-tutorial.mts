/** Writes the tutorial's folder: the example GRPO run as verl would have dumped it, and the model that it started from. */
import { group } from "d3-array";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { jsonLines, type Trace } from "../src/traces/trace";
import { ROOT } from "./support.mts";

const source = join(ROOT, "media", "comparison");
const folder = process.argv[2] ?? join(ROOT, "out", "tutorial");

const traces = readFileSync(join(source, "grpo.merci.jsonl"), "utf8")
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line) as Trace);
mkdirSync(join(folder, "rollout_data"), { recursive: true });
for (const [step, own] of group(traces, (trace) => trace.step)) {
  const rows = own.map(({ prompt, response, answer, reward }) => {
    return { input: prompt, output: response, gts: answer, score: reward, step };
  });
  writeFileSync(join(folder, "rollout_data", `${step}.jsonl`), [...jsonLines(rows)].join(""));
}
cpSync(join(source, "tiny-adder"), join(folder, "tiny-adder"), { recursive: true });
console.log(`The tutorial's files are in ${folder}.`);
