/** Remakes the bundled example. As in training, the head counts earlier answers, and later ones are scored. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_MODEL } from "../src/common/defaults";
import { jsonLines, type Trace } from "../src/rollouts/trace";
import { CLI, EXAMPLE, ROOT, runOrExit } from "./support.mts";

const POLICY = "HuggingFaceTB/SmolLM2-360M-Instruct";
const CODE = "python";
/** The other questions' answers often end by repeating the question, and the grader then takes the wrong number. */
const SHOWN = ["pencils", "stickers", CODE, "garden"];
/** The first view is of this answer to the first of those, which takes a step that no other does. */
const OPENING = 4;

// Bare file names, since the head records where each visit came from.
const cwd = join(ROOT, "out", "example-answers");
mkdirSync(cwd, { recursive: true });
const merciLens = (...args: string[]): void => runOrExit(process.execPath, [CLI, ...args, "--force"], { cwd });
const sampling = ["--policy", POLICY, "--temperature", "0.8", "--top-p", "0.95", "--max-tokens", "256"];
const write = (name: string, lines: Trace[]): void => writeFileSync(join(cwd, name), [...jsonLines(lines)].join(""));
const groupIn = (path: string, name: string): Trace[] =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line) as Trace)
    .filter(({ group }) => group === name);

if (!process.argv.includes("--keep-answers")) {
  merciLens("sample", EXAMPLE.questions, ...sampling, "-n", "16", "--seed", "1", "--out", "earlier.jsonl");
  merciLens("sample", EXAMPLE.questions, ...sampling, "-n", "8", "--seed", "2", "--out", "later.jsonl");
  // The group with code is drawn again, since all its first answers are wrong, and no bonus could then move an advantage.
  write("code-question.jsonl", groupIn(EXAMPLE.questions, CODE));
  merciLens("sample", "code-question.jsonl", ...sampling, "-n", "8", "--seed", "2", "--out", "code.jsonl");
}
const shown = SHOWN.flatMap((name) => groupIn(join(cwd, name === CODE ? "code.jsonl" : "later.jsonl"), name));
write("shown.jsonl", [shown[OPENING]!, ...shown.toSpliced(OPENING, 1)]);
merciLens("fit", "earlier.jsonl", "--model", DEFAULT_MODEL, "--out", EXAMPLE.head);
merciLens("score", "shown.jsonl", "--head", EXAMPLE.head, "--out", EXAMPLE.run);
