/** Remakes the bundled example. As in training, the head counts earlier answers, and later ones are scored. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DEFAULT_MODEL } from "../src/common/defaults";
import { CLI, EXAMPLE, runOrExit } from "./support.mts";

const scratch = mkdtempSync(join(tmpdir(), "merci-example-"));
const [earlier, later] = [join(scratch, "earlier.jsonl"), join(scratch, "later.jsonl")];
const merciLens = (...args: string[]): void => runOrExit(process.execPath, [CLI, ...args]);
const sampling = ["--policy", DEFAULT_MODEL, "--temperature", "0.7", "--top-p", "0.95", "--max-tokens", "256"];

merciLens("sample", EXAMPLE.questions, ...sampling, "-n", "16", "--seed", "1", "--out", earlier);
merciLens("sample", EXAMPLE.questions, ...sampling, "-n", "8", "--seed", "2", "--out", later);
merciLens("fit", earlier, "--model", DEFAULT_MODEL, "--out", EXAMPLE.head, "--alone", "--force");
merciLens("score", later, "--head", EXAMPLE.head, "--out", EXAMPLE.run, "--force");
rmSync(scratch, { recursive: true });
