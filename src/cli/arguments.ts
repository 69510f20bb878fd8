import { InvalidArgumentError, Option, type Command } from "commander";
import { CONTEXT } from "../model/context";
import { readRules } from "../runs/rules-file";
import { WEIGHTS_FORM, weightsIn, type RewardWeights } from "../rollouts/rewards/components";
import { FORMATS } from "../rollouts/formats/known-formats";
import type { LayoutOptions } from "../rollouts/formats/record-layout";

export function numberWhere(accepts: (value: number) => boolean, expected: string): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? NaN : Number(text);
    if (!Number.isFinite(value) || !accepts(value)) throw new InvalidArgumentError(`It must be ${expected}.`);
    return value;
  };
}

export const anyNumber = numberWhere(() => true, "a number");

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectField(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const match = /^([^=]+)=(.+)$/.exec(text);
  if (!match) throw new InvalidArgumentError("Write it as KEY=PATH, like response=a.b[].c");
  return { ...earlier, [match[1]!]: match[2]! };
}

function parseWeights(text: string): RewardWeights {
  const weights = weightsIn(text);
  if (!weights) throw new InvalidArgumentError(`It must be ${WEIGHTS_FORM}.`);
  return weights;
}

export interface LayoutFlags {
  format?: string;
  field?: Record<string, string>;
  rewardWeights?: RewardWeights;
  evalFilter?: string;
  wholeEpisode?: boolean;
}

export function readingTraces(command: Command): Command {
  return withLayout(command.argument("<FILE...>", "rollout files, or folders of them"));
}

export function withLayout(command: Command): Command {
  return command
    .option("--format <NAME>", `${FORMATS.map(({ name }) => name).join(", ")} (default: recognised from the content)`)
    .option(
      "--field <KEY=PATH>",
      "where a field is found in each record, like response=a.b[].c; may be repeated",
      collectField,
    )
    .option(
      "--reward-weights <LIST>",
      "the weights of a reward's components, like 1,0.5 or accuracy=1,format=0.5",
      parseWeights,
    )
    .option(
      "--whole-episode",
      "start a chat's response at the first assistant's turn, and not after the last user turn",
    )
    .option("--eval-filter <NAME>", "which of lm-eval's filters gives the rewards (default: the first)");
}

export function layoutOf({ format, field, rewardWeights, evalFilter, wholeEpisode }: LayoutFlags): LayoutOptions {
  return { format, fields: field, rewardWeights, filter: evalFilter, wholeEpisode };
}

export function maskRulesOption(): Option {
  const help = "a file of your own filter rules; the text that they mask is neither scored nor counted";
  return new Option("--rules <FILE>", help).argParser(readRules);
}

export function contextOption(): Option {
  const help =
    "the most tokens that a prompt and its response may have together (default: the server's or the model's limit, but a model with rotary positions reads any length)";
  return new Option("--context <N>", help).argParser(numberWhere(...CONTEXT));
}
