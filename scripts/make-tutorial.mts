/** Writes the tutorial's folder: two of our own runs as verl would have dumped them, and the model that they started from. */
import { group } from "d3-array";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { jsonLines, type Trace } from "../src/rollouts/trace";
import { ROOT } from "./support.mts";

const source = join(ROOT, "media", "comparison");
const folder = process.argv[2] ?? join(ROOT, "out", "tutorial");

const linesOf = <Line,>(path: string): Line[] =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line) as Line);

function writeDumps(name: string, rows: readonly { step?: number | undefined }[]): void {
  mkdirSync(join(folder, name), { recursive: true });
  for (const [step, own] of group(rows, (row) => row.step))
    writeFileSync(join(folder, name, `${step}.jsonl`), [...jsonLines(own)].join(""));
}

// It is the run "format_only" that trainer/example/failures.py makes with seed 1.
writeDumps("first_try", linesOf(join(ROOT, "media", "example", "reward-hack.jsonl")));
writeDumps(
  "rollout_data",
  linesOf<Trace>(join(source, "grpo.merci.jsonl")).map(({ prompt, response, answer, reward, step }) => {
    return { input: prompt, output: response, gts: answer, score: reward, step };
  }),
);
cpSync(join(source, "tiny-adder"), join(folder, "tiny-adder"), { recursive: true });
console.log(`The tutorial's files are in ${folder}.`);
