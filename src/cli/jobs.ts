import { Option, type Command } from "commander";
import { ACTIVATIONS } from "../counters/head";
import { WHOLE_NUMBER } from "../common/limits";
import type { FitRequest, ScoreRequest } from "../jobs/protocol";
import { layoutOf, numberWhere, readingTraces, type LayoutFlags } from "./arguments";
import { runningBackbone } from "./backbone-flags";
import { runInTerminal, writing } from "./run-job";
import { selectingGroups, sharding } from "./selection-flags";
import type { Terminal } from "./terminal";

const MAX_FEATURES = 16_384;

const features = numberWhere(
  (value) => value > 0 && value % 16 === 0 && value <= MAX_FEATURES,
  `a multiple of 16, at most ${MAX_FEATURES}`,
);

function withFeatures(command: Command, description: string, conflicts: string): Command {
  return command.addOption(
    new Option("--features <N>", `${description} (default: 8192)`).argParser(features).conflicts(conflicts),
  );
}

export const HEAD_FORMS =
  "one of ours, a state dict (.safetensors, .pt, .bin), an ONNX model, or a CFN checkpoint's folder";

/** The flags of `Instruments`, but for the head itself. */
export function withInstruments(command: Command): Command {
  return runningBackbone(command)
    .option("--model <M>", "the backbone: a folder or a hub name (default: the one that the head records)")
    .addOption(new Option("--activation <NAME>", "what stands between an MLP head's layers").choices(ACTIVATIONS))
    .option("--layers <LIST>", "an MLP head's layers in order, where their names and shapes do not tell", (text) =>
      text.split(","),
    );
}

export function addJobCommands(program: Command, terminal: Terminal): void {
  const fit = writing(
    selectingGroups(readingTraces(program.command("fit"))),
    "HEAD",
    "where to write the head (.safetensors)",
  )
    .description("fit a CFN head that counts the states of these traces")
    .option("--model <M>", "the backbone: a folder or a hub name (default with --from: the one that it records)")
    .option("--from <HEAD>", "add the visits to those of this head, which stays as it is")
    .addOption(
      new Option("--seed <N>", "the seed of the coins (default: 0)")
        .argParser(numberWhere(...WHOLE_NUMBER))
        .conflicts("from"),
    )
    .option("--alone", 'write the head without the large files that --from, --online and "Seen before" need');
  runningBackbone(withFeatures(fit, "the head's size, which sets its capacity", "from")).action(
    (inputs: string[], flags: Omit<FitRequest, "inputs"> & LayoutFlags) =>
      runInTerminal("fit", { ...flags, inputs, layout: layoutOf(flags) }, terminal, () => flags.out),
  );

  const score = writing(
    sharding(selectingGroups(readingTraces(program.command("score")))),
    "RUN",
    "where to write the run (.merci.jsonl)",
  )
    .description("estimate each response token's inverse count")
    .option("--head <HEAD>", `${HEAD_FORMS}; or our trainer's output folder`)
    .option("--policy <M>", "add each token's log-probability and entropy under this checkpoint")
    .option("--online", "walk the steps in order, and count each one's visits after scoring it");
  withInstruments(withFeatures(score, "the size of the empty head that --online starts with", "head")).action(
    (inputs: string[], flags: Omit<ScoreRequest, "inputs"> & LayoutFlags) =>
      runInTerminal("score", { ...flags, inputs, layout: layoutOf(flags) }, terminal, () => flags.out),
  );
}
