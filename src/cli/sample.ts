import { Option, type Command } from "commander";
import {
  SAMPLING_DEFAULTS,
  SAMPLING_LIMITS,
  SQL_DEFAULTS,
  SQL_MATCHES,
  type SampleRequest,
} from "../jobs/sample-request";
import { SECONDS } from "../model/servers/options";
import { collect, numberWhere } from "./arguments";
import { onServer } from "./backbone-flags";
import { onDevice } from "./devices";
import { runInTerminal, writing } from "./run-job";
import type { Terminal } from "./terminal";

/** A flag's parser and its default. */
function limited(name: keyof typeof SAMPLING_DEFAULTS): [(text: string) => number, number] {
  return [numberWhere(...SAMPLING_LIMITS[name]), SAMPLING_DEFAULTS[name]];
}

export function samplingFlags(command: Command): Command {
  return command
    .option("-n, --group-size <G>", "how many answers to sample for each prompt", ...limited("groupSize"))
    .option("--seed <N>", "the random seed; the same seed gives the same answers", ...limited("seed"))
    .option("--temperature <T>", "the sampling temperature; 0 takes the likeliest token", ...limited("temperature"))
    .option("--top-p <P>", "the probability mass for nucleus sampling", ...limited("topP"))
    .option("--max-tokens <N>", "the most tokens in an answer", ...limited("maxTokens"));
}

export function sqlFlags(command: Command): Command {
  return command
    .option("--databases <DIR>", "where each prompt's db_id is found, as DIR/ID/ID.sqlite")
    .addOption(
      new Option("--sql-match <HOW>", "how query results are compared; set ignores repeated rows and their order")
        .choices(SQL_MATCHES)
        .default(SQL_DEFAULTS.sqlMatch),
    )
    .option(
      "--sql-timeout <SECONDS>",
      "the longest that a query may run",
      numberWhere(...SECONDS),
      SQL_DEFAULTS.sqlTimeout,
    );
}

export function addSampleCommand(program: Command, terminal: Terminal): void {
  onServer(
    onDevice(sqlFlags(samplingFlags(writing(program.command("sample"), "FILE", "where to write the traces")))),
    "sample on this OpenAI-compatible server",
  )
    .description("sample a group of answers to each prompt")
    .argument("<PROMPTS>", 'JSON Lines of {"question" or "messages" or "prompt", "answer"}')
    .requiredOption("--policy <M>", "the checkpoint that answers: a folder, a hub name, or a model of the server's")
    .option("--stop <TOKEN>", "a token that ends an answer, besides the checkpoint's own; may be repeated", collect)
    .action((prompts: string, flags: Omit<SampleRequest, "prompts">) =>
      runInTerminal("sample", { ...flags, prompts }, terminal, () => flags.out),
    );
}
