import { InvalidArgumentError, type Command } from "commander";
import type { Selection, Shard } from "../runs/selection";

function parseSteps(text: string, earlier: Selection["steps"] = []): Selection["steps"] {
  const ranges = text.split(",").map((part): [number | null, number | null] => {
    const [, from, dash, to] = /^\s*(\d*)\s*(-?)\s*(\d*)\s*$/.exec(part) ?? [];
    if (!(from || to) || (to && !dash) || (from && to && Number(from) > Number(to))) {
      throw new InvalidArgumentError("Write steps and ranges like 5,10-20,100-");
    }
    const last = dash ? to : from;
    return [from ? Number(from) : null, last ? Number(last) : null];
  });
  return [...earlier, ...ranges];
}

function parseGroups(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/(?<!\\),/).map((name) => name.replaceAll("\\,", ","))];
}

function parseShard(text: string): Shard {
  const [index, of] = (/^(\d+)\/(\d+)$/.exec(text) ?? []).slice(1).map(Number);
  if (!index || !of || index > of) throw new InvalidArgumentError("Write it as i/n, with i from 1 to n, like 2/8.");
  return { index, of };
}

export function selectingGroups(command: Command): Command {
  return command
    .option("--steps <LIST>", "only these steps, like 5,10-20,100-", parseSteps)
    .option("--groups <LIST>", "only the groups with these names, separated by commas", parseGroups);
}

export function sharding(command: Command): Command {
  return command.option("--shard <I/N>", "only every Nth group, starting with the Ith; I is from 1", parseShard);
}
