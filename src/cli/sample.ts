import type { Command } from "commander";
import { SAMPLING_DEFAULTS, SAMPLING_LIMITS, type SampleRequest } from "../engine/sample-request";
import { collect, numberWhere } from "./arguments";
import { onDevice } from "./devices";
import { runInTerminal, writing } from "./run-job";
import type { Terminal } from "./terminal";

/** A flag's parser and its default. */
function limited(name: keyof typeof SAMPLING_DEFAULTS): [(text: string) => number, number] {
  return [numberWhere(...SAMPLING_LIMITS[name]), SAMPLING_DEFAULTS[name]];
}

export function addSampleCommand(program: Command, terminal: Terminal): void {
  onDevice(writing(program.command("sample"), "FILE", "where to write the traces"))
    .description("sample a group of answers to each prompt")
    .argument("<PROMPTS>", 'JSON Lines of {"question" or "messages" or "prompt", "answer"}')
    .requiredOption("--policy <M>", "the checkpoint that answers: a folder or a hub name")
    .option("-n, --group-size <G>", "answers to each prompt", ...limited("groupSize"))
    .option("--seed <N>", "the same seed gives the same answers", ...limited("seed"))
    .option("--temperature <T>", "0 takes the likeliest token", ...limited("temperature"))
    .option("--top-p <P>", "nucleus sampling", ...limited("topP"))
    .option("--max-tokens <N>", "the longest answer", ...limited("maxTokens"))
    .option("--stop <TOKEN>", "a token that ends an answer, besides the checkpoint's own; may be repeated", collect)
    .action((prompts: string, flags: Omit<SampleRequest, "prompts">) =>
      runInTerminal("sample", { ...flags, prompts }, terminal, () => flags.out),
    );
}
