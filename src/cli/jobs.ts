import { Option, type Command } from "commander";
import { ACTIVATIONS } from "../cfn/head";
import { WHOLE_NUMBER } from "../common/limits";
import type { FitRequest, ScoreRequest } from "../engine/protocol";
import { layoutOf, numberWhere, readingTraces, type LayoutFlags } from "./arguments";
import { runningBackbone } from "./backbone-flags";
import { runInTerminal, writing } from "./run-job";
import type { Terminal } from "./terminal";

const MAX_FEATURES = 16_384;

const features = numberWhere(
  (value) => value > 0 && value % 16 === 0 && value <= MAX_FEATURES,
  `a multiple of 16, at most ${MAX_FEATURES}`,
);

export function addJobCommands(program: Command, terminal: Terminal): void {
  writing(runningBackbone(readingTraces(program.command("fit"))), "HEAD", "where to write the head (.safetensors)")
    .description("fit a CFN head that counts the states of these traces")
    .requiredOption("--model <M>", "the backbone: a folder or a hub name")
    .option("--seed <N>", "the seed of the coins", numberWhere(...WHOLE_NUMBER), 0)
    .option("--features <N>", "the head's size, which sets its capacity (default: 8192)", features)
    .action((inputs: string[], flags: Omit<FitRequest, "inputs"> & LayoutFlags) =>
      runInTerminal("fit", { ...flags, inputs, layout: layoutOf(flags) }, terminal, () => flags.out),
    );

  writing(runningBackbone(readingTraces(program.command("score"))), "RUN", "where to write the run (.merci.jsonl)")
    .description("estimate each response token's inverse count")
    .option("--model <M>", "the backbone: a folder or a hub name (default: the one that the head records)")
    .requiredOption("--head <HEAD>", "one of ours, or a state dict of Linear layers (.safetensors)")
    .addOption(new Option("--activation <NAME>", "what stands between an MLP head's layers").choices(ACTIVATIONS))
    .option("--policy <M>", "add each token's log-probability and entropy under this checkpoint")
    .action((inputs: string[], flags: Omit<ScoreRequest, "inputs"> & LayoutFlags) =>
      runInTerminal("score", { ...flags, inputs, layout: layoutOf(flags) }, terminal, () => flags.out),
    );
}
