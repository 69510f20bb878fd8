import { UserError } from "../common/errors";
import { counted, excerpt } from "../common/text";
import type { IndexedGroup } from "./trace-index";

export interface Shard {
  /** From 1. */
  index: number;
  of: number;
}

/** Which whole groups a job takes. */
export interface Selection {
  /** Ranges with both ends included; null leaves an end open. */
  steps?: [from: number | null, to: number | null][] | undefined;
  groups?: string[] | undefined;
  shard?: Shard | undefined;
}

function describeSteps(groups: readonly IndexedGroup[]): string {
  const steps = [...new Set(groups.flatMap(({ step }) => step ?? []))].sort((a, b) => a - b);
  return steps.length > 0 ? `The input has steps from ${steps[0]} to ${steps.at(-1)}.` : "The input has no steps.";
}

/** Shards take turns over what the other two leave, so every machine must be given the same input. */
export function selectGroups(all: readonly IndexedGroup[], { steps, groups: names, shard }: Selection): IndexedGroup[] {
  const inSteps = all.filter(
    ({ step }) => !steps || steps.some(([from, to]) => step !== null && step >= (from ?? step) && step <= (to ?? step)),
  );
  if (inSteps.length === 0) throw new UserError(`--steps picks no traces. ${describeSteps(all)}`);
  const missing = names?.find((name) => !inSteps.some((group) => group.name === name));
  if (missing !== undefined) {
    const some = [...new Set(inSteps.slice(0, 3).map(({ name }) => `"${excerpt(name, 40)}"`))].join(", ");
    throw new UserError(`There is no group "${missing}"${steps ? " in those steps" : ""}. The first are ${some}.`);
  }
  const named = inSteps.filter(({ name }) => !names || names.includes(name));
  if (shard && shard.index > named.length) {
    throw new UserError(`Shard ${shard.index} would be empty, with only ${counted(named.length, "group")}. Use fewer.`);
  }
  return named.filter((_, place) => !shard || place % shard.of === shard.index - 1);
}
