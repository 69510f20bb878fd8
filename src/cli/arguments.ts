import { InvalidArgumentError, type Command } from "commander";
import type { RewardWeights } from "../traces/components";
import { FORMATS } from "../traces/formats";
import type { LayoutOptions } from "../traces/layout";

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
  const items = text.split(",").map((item) => item.split("=").map((part) => part.trim()));
  const weightOf = numberWhere(() => true, "numbers like 1,0.5, or names with numbers like accuracy=1,format=0.5");
  if (items.every((item) => item.length === 1)) return items.map(([weight]) => weightOf(weight!));
  return Object.fromEntries(items.map(([name, ...weight]) => [name!, weightOf(weight.join("="))]));
}

export interface LayoutFlags {
  format?: string;
  field?: Record<string, string>;
  rewardWeights?: RewardWeights;
  evalFilter?: string;
}

export function readingTraces(command: Command): Command {
  return withLayout(command.argument("<FILE...>", "rollout files, or folders of them"));
}

export function withLayout(command: Command): Command {
  return command
    .option("--format <NAME>", `${FORMATS.map(({ name }) => name).join(", ")} (default: recognised from the content)`)
    .option("--field <KEY=PATH>", "where a field is found, like response=a.b[].c; may be repeated", collectField)
    .option(
      "--reward-weights <LIST>",
      "the weights of a reward's components, like 1,0.5 or accuracy=1,format=0.5",
      parseWeights,
    )
    .option("--eval-filter <NAME>", "which of lm-eval's filters gives the rewards (default: the first)");
}

export function layoutOf({ format, field, rewardWeights, evalFilter }: LayoutFlags): LayoutOptions {
  return { format, fields: field, rewardWeights, filter: evalFilter };
}
