import { InvalidArgumentError, Option, type Command } from "commander";
import { ACTIVATIONS } from "../counters/head";
import { CAPACITY, DEFAULT_CAPACITY, LARGEST_CAPACITY } from "../counters/recipe";
import { RECIPE_NAMES } from "../counters/registry";
import { WHOLE_NUMBER } from "../common/limits";
import type { FitRequest, MergeRequest, ScoreRequest } from "../jobs/protocol";
import { layoutOf, maskRulesOption, numberWhere, readingTraces, type LayoutFlags } from "./arguments";
import { runningBackbone } from "./backbone-flags";
import { runInTerminal, writing } from "./run-job";
import { selectingGroups, sharding } from "./selection-flags";
import type { Terminal } from "./terminal";

function refuseFourier(): never {
  throw new InvalidArgumentError(
    "A new fourier head can no longer be made, since one real step overfills it. Leave that flag out to get a kernel head. " +
      "An old fourier head still scores, and python -m merci_trainer.replay --head HEAD --online adds visits to it.",
  );
}

function recipeOption(): Option {
  const option = new Option(
    "--recipe <NAME>",
    "what the head counts: kernel for hidden states, or ngram for wording only, with no model (default: kernel)",
  );
  const chosen = option.choices(RECIPE_NAMES).parseArg!;
  return option.argParser((name, before) => (name === "fourier" ? refuseFourier() : chosen(name, before)));
}

function capacityOption(usual: string): Option {
  return new Option(
    "--capacity <N>",
    `how many visits (counted hidden states) or word sequences a head stores (default: ${usual})`,
  ).argParser(numberWhere(...CAPACITY));
}

/** `earlier` is the flag that names a head to go on from, which brings its own size and seed. */
function withRecipe(command: Command, earlier: string): Command {
  const options = [
    recipeOption(),
    capacityOption(`${DEFAULT_CAPACITY}, or ${LARGEST_CAPACITY} for ngram`),
    new Option(
      "--half-life <STEPS>",
      "let the head forget: what it has seen counts half after this many steps",
    ).argParser(numberWhere((value) => value > 0, "a number above 0")),
    new Option("--features <N>").argParser(refuseFourier).hideHelp(),
    new Option("--seed <N>", "the seed of the head's random draws (default: 0)")
      .argParser(numberWhere(...WHOLE_NUMBER))
      .conflicts(earlier),
  ];
  return options.reduce((all, option) => all.addOption(option), command);
}

export const HEAD_FORMS =
  "a head: one from merci-lens fit, a state dict (.safetensors, .pt, .bin), an ONNX model, or a CFN checkpoint's folder";

/** The flags of `ScorerChoice`, but for the head itself. */
export function withScorerFlags(command: Command): Command {
  return runningBackbone(command)
    .option("--model <M>", "the backbone: a folder or a hub name (default: the one that the head records)")
    .addOption(new Option("--activation <NAME>", "the activation between an MLP head's layers").choices(ACTIVATIONS))
    .option("--layers <LIST>", "an MLP head's layers in order, if their names and shapes do not show it", (text) =>
      text.split(","),
    );
}

export function addJobCommands(program: Command, terminal: Terminal): void {
  const fit = writing(
    selectingGroups(readingTraces(program.command("fit"))),
    "HEAD",
    "where to write the head (.safetensors)",
  )
    .description("fit a head: a count of these traces' hidden states or wording, against which novelty is measured")
    .option("--model <M>", "the backbone: a folder or a hub name (default with --from: the one that head records)")
    .option("--from <HEAD>", "start from this head's counts and add to them; its file is not changed")
    .addOption(maskRulesOption())
    .option("--alone", "save only what scoring needs: no text of the counted traces, and no files beside the head");
  runningBackbone(withRecipe(fit, "from")).action((inputs: string[], flags: Omit<FitRequest, "inputs"> & LayoutFlags) =>
    runInTerminal("fit", { ...flags, inputs, layout: layoutOf(flags) }, terminal, () => flags.out),
  );

  writing(program.command("merge"), "HEAD", "where to write the head (.safetensors)")
    .description("add up the counts of kernel heads that were all fitted with --from the same head")
    .argument("<HEAD...>", "the heads; what they have in common counts once")
    .addOption(capacityOption("the largest of theirs"))
    .action((heads: string[], flags: Omit<MergeRequest, "heads">) =>
      runInTerminal("merge", { ...flags, heads }, terminal, () => flags.out),
    );

  const score = writing(
    sharding(selectingGroups(readingTraces(program.command("score")))),
    "RUN",
    "where to write the run (.merci.jsonl)",
  )
    .description("measure the novelty of each response token, and write a run that explain and the editor can open")
    .option(
      "--head <HEAD>",
      `${HEAD_FORMS}; or merci_trainer's output folder (default: no head, and these traces are counted step by step)`,
    )
    .option("--policy <M>", "add each token's log-probability and entropy under this checkpoint")
    .addOption(maskRulesOption())
    .option("--online", "replay training: score each step, and then add it to the head's counts");
  withScorerFlags(withRecipe(score, "head")).action(
    (inputs: string[], flags: Omit<ScoreRequest, "inputs"> & LayoutFlags) =>
      runInTerminal("score", { ...flags, inputs, layout: layoutOf(flags) }, terminal, () => flags.out),
  );
}
