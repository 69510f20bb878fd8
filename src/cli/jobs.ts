import { Option, type Command } from "commander";
import { ACTIVATIONS } from "../cfn/head";
import { Cancelled, runJob } from "../engine/client";
import {
  SAMPLING_DEFAULTS,
  SAMPLING_LIMITS,
  type FitRequest,
  type BatchJobName,
  type Jobs,
  type SampleRequest,
  type ScoreRequest,
} from "../engine/protocol";
import { SUMMARIES } from "../engine/summaries";
import { collect, layoutOf, numberWhere, readingTraces, type LayoutFlags } from "./arguments";
import { print, type Terminal } from "./terminal";

const INTERRUPTED = 130;
const MAX_FEATURES = 16_384;

const features = numberWhere(
  (value) => value > 0 && value % 16 === 0 && value <= MAX_FEATURES,
  `a multiple of 16, at most ${MAX_FEATURES}`,
);

/** A flag's parser and its default. */
function limited(name: keyof typeof SAMPLING_DEFAULTS): [(text: string) => number, number] {
  return [numberWhere(...SAMPLING_LIMITS[name]), SAMPLING_DEFAULTS[name]];
}

async function run<Name extends BatchJobName>(
  job: Name,
  request: Jobs[Name]["request"],
  terminal: Terminal,
): Promise<void> {
  const cancel = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cancel.abort());
  const started = performance.now();
  try {
    const result = await runJob(job, request, terminal, cancel.signal);
    terminal.say(`${SUMMARIES[job].done(result)} in ${((performance.now() - started) / 1000).toFixed(1)} s.`);
    await print(request.out);
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    terminal.say(SUMMARIES[job].cancelled);
    process.exitCode = INTERRUPTED;
  }
}

function writing(command: Command, placeholder: string, what: string): Command {
  return command.requiredOption(`--out <${placeholder}>`, what).option("--force", "replace the output if it exists");
}

export function addJobCommands(program: Command, terminal: Terminal): void {
  writing(program.command("sample"), "FILE", "where to write the traces")
    .description("sample a group of answers to each prompt")
    .argument("<PROMPTS>", 'JSON Lines of {"question" or "messages" or "prompt", "answer"}')
    .requiredOption("--policy <M>", "the checkpoint that answers: a folder or a hub name")
    .option("-n, --group-size <G>", "answers to each prompt", ...limited("groupSize"))
    .option("--seed <N>", "the same seed gives the same answers", ...limited("seed"))
    .option("--temperature <T>", "0 takes the likeliest token", ...limited("temperature"))
    .option("--top-p <P>", "nucleus sampling", ...limited("topP"))
    .option("--max-tokens <N>", "the longest answer", ...limited("maxTokens"))
    .option("--stop <TOKEN>", "a token that ends an answer, besides the checkpoint's own; may be repeated", collect)
    .action((prompts: string, flags: Omit<SampleRequest, "prompts">) => run("sample", { ...flags, prompts }, terminal));

  writing(readingTraces(program.command("fit")), "HEAD", "where to write the head (.safetensors)")
    .description("fit a CFN head that counts the states of these traces")
    .requiredOption("--model <M>", "the backbone: a folder or a hub name")
    .option("--seed <N>", "the seed of the coins", ...limited("seed"))
    .option("--features <N>", "the head's size, which sets its capacity (default: 8192)", features)
    .action((inputs: string[], flags: Omit<FitRequest, "inputs"> & LayoutFlags) =>
      run("fit", { ...flags, inputs, layout: layoutOf(flags) }, terminal),
    );

  writing(readingTraces(program.command("score")), "RUN", "where to write the run (.merci.jsonl)")
    .description("estimate each response token's inverse count")
    .option("--model <M>", "the backbone: a folder or a hub name (default: the one that the head records)")
    .requiredOption("--head <HEAD>", "one of ours, or a state dict of Linear layers (.safetensors)")
    .addOption(new Option("--activation <NAME>", "what stands between an MLP head's layers").choices(ACTIVATIONS))
    .option("--policy <M>", "add each token's log-probability and entropy under this checkpoint")
    .addOption(new Option("--device <D>", "models run on the CPU").choices(["auto", "cpu"]).default("auto"))
    .action((inputs: string[], flags: Omit<ScoreRequest, "inputs"> & LayoutFlags) =>
      run("score", { ...flags, inputs, layout: layoutOf(flags) }, terminal),
    );
}
