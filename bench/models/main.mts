/** `npm run bench`. docs/benchmarks.md says what each part measures. */
import { Argument, Command } from "commander";
import { existsSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { EXAMPLE, ROOT } from "../../scripts/support.mts";
import { numberWhere } from "../../src/cli/arguments";
import { Terminal } from "../../src/cli/terminal";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { COUNT } from "../../src/common/limits";
import { counted } from "../../src/common/text";
import { findCheckpoint } from "../../src/model/checkpoint-folders";
import { importTraces } from "../../src/rollouts/import";
import { agreement } from "./agreement.mts";
import { Bench } from "./bench.mts";
import { checking } from "./checking.mts";
import { fitting } from "./fitting.mts";
import { halfPrecisionLoad, longTraces, sevenBillion } from "./memory.mts";
import { longPrompt, pairsOfGroups, sampling, wholeFile } from "./speed.mts";
import { canRunScript } from "./timing.mts";

const PARTS = {
  pairs: pairsOfGroups,
  prompt: longPrompt,
  sample: sampling,
  file: wholeFile,
  agreement,
  fit: fitting,
  length: longTraces,
  "7b": sevenBillion,
  load: halfPrecisionLoad,
  check: checking,
};
type Part = keyof typeof PARTS;
const AGAINST_SCRIPT: Part[] = ["pairs", "prompt", "sample", "file"];
const PUBLISHED = join(ROOT, "..", "shared", "rollouts", "qwen25math_cot_n8.jsonl");

const program = new Command("npm run bench --")
  .addArgument(
    new Argument("[PART...]", `(default: ${AGAINST_SCRIPT.join(", ")}, and on a device agreement)`).choices(
      Object.keys(PARTS),
    ),
  )
  .option("--device <D>", "as for score", "cpu")
  .option("--precision <P>", "as for score", "auto")
  .option("--rollouts <FILE>", "the groups to score", existsSync(PUBLISHED) ? PUBLISHED : EXAMPLE.run)
  .option("--layers <N>", "cut the random model to this depth, for a quick look", numberWhere(...COUNT))
  .option("--rounds <N>", "time each scoring this often, and take the medians", numberWhere(...COUNT), 3)
  .option("--python <PROGRAM>", "a Python that has torch and transformers", "python3")
  .parse();
const flags = program.opts<
  Record<"device" | "precision" | "rollouts" | "python", string> & { layers?: number; rounds: number }
>();
const usual: Part[] = flags.device === "cpu" ? AGAINST_SCRIPT : ["agreement", ...AGAINST_SCRIPT];
const parts = program.args.length > 0 ? (program.args as Part[]) : usual;

console.log(`${cpus()[0]?.model.trim()}, ${counted(availableParallelism(), "thread")}; rollouts: ${flags.rollouts}`);
const python = canRunScript(flags.python) ? flags.python : null;
if (!python)
  console.log(`${flags.python} cannot run the transformers script, so only the product is timed. See --python.`);
const terminal = new Terminal();
const options = {
  ...flags,
  layers: flags.layers,
  python,
  rollouts: (await importTraces([flags.rollouts], {}, terminal.warn)).map(({ trace }) => trace),
  tokenizerFolder: (await findCheckpoint(DEFAULT_MODEL, "description", terminal)).tokenizerFolder,
};
for (const part of parts) {
  const bench = new Bench(options);
  try {
    await PARTS[part](bench);
  } finally {
    bench.discard();
  }
}
