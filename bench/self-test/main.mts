/** What the self-test's archive runs. bench/self-test/README.md says how to read its report. */
import { Command, Option } from "commander";
import { join, resolve } from "node:path";
import { ROOT } from "../../scripts/support.mts";
import { numberWhere } from "../../src/cli/arguments";
import { COUNT } from "../../src/common/limits";
import { counted } from "../../src/common/text";
import { STAND_IN } from "../../src/model/random-weights";
import { Bench } from "../models/bench.mts";
import { QWEN_05B, QWEN_7B } from "../models/random-checkpoint.mts";
import { torchDeviceOf } from "./machine.mts";
import { Report } from "./report.mts";
import { Trials } from "./trials.mts";

/** The tiny one is for a software driver, which needs many minutes for a single real layer. */
const SHAPES = { "0.5b": QWEN_05B, "7b": QWEN_7B, tiny: { ...STAND_IN, vocab_size: 49_152 } };
const USUAL_SHAPES = ["0.5b", "7b"];

const flags = new Command("self-test")
  .description("Checks every device here against the CPU, times it, and writes one report.")
  .addOption(
    new Option("--shape <NAME>", "only this model's shape (default: 0.5b and 7b)").choices(Object.keys(SHAPES)),
  )
  .option("--layers <N>", "cut the models to this depth, for a quick look", numberWhere(...COUNT))
  .option("--traces <N>", "how many traces of 500 tokens a GPU is timed on", numberWhere(...COUNT), 64)
  .option("--python <PROGRAM>", "a Python that has torch and transformers", "python3")
  .option("--out <FILE>", "the report", "self-test-report.md")
  .parse()
  .opts<{ shape?: string; layers?: number; traces: number; python: string; out: string }>();

const report = new Report(resolve(flags.out));
const torchDevice = torchDeviceOf(flags.python, report);

for (const [name, config] of Object.entries(SHAPES).filter(([name]) =>
  (flags.shape ? [flags.shape] : USUAL_SHAPES).includes(name),
)) {
  const tokenizerFolder = join(ROOT, "tokenizer");
  const { layers, python } = flags;
  const bench = new Bench({
    device: "cpu",
    precision: "auto",
    layers,
    rounds: 1,
    python,
    rollouts: [],
    tokenizerFolder,
  });
  report.heading(`The shape ${name}, with ${counted(layers ?? config.num_hidden_layers, "layer")}`);
  report.attempt("Making the model and checking the devices", () => {
    const trials = new Trials(bench, bench.modelAndHead(config), flags.traces, report);
    const placements = trials.checkDevices();
    report.table(["Scorer", "Device", "Start, s", "Tokens a second", "Host GB", "Gap in u: median", "Largest"]);
    for (const placement of placements) trials.ourRuntime(placement);
    if (!torchDevice) return;
    trials.pytorchScript(torchDevice);
    trials.pythonScorer(torchDevice);
  });
  bench.discard();
}
report.finish();
