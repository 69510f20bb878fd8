import { UserError } from "../common/errors";
import { counted, excerpt } from "../common/text";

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

interface Named {
  name: string;
  step: number | null;
}

function isInSteps(step: number | null, ranges: NonNullable<Selection["steps"]>): boolean {
  return ranges.some(([from, to]) => step !== null && step >= (from ?? step) && step <= (to ?? step));
}

function describeSteps(groups: readonly Named[]): string {
  const steps = [...new Set(groups.flatMap(({ step }) => step ?? []))].sort((a, b) => a - b);
  return steps.length > 0 ? `The input has steps from ${steps[0]} to ${steps.at(-1)}.` : "The input has no steps.";
}

/** Shards take turns over what the other two leave, so every machine must be given the same input. */
export function selectGroups<Group extends Named>(
  all: readonly Group[],
  { steps, groups: names, shard }: Selection,
): Group[] {
  const inSteps = all.filter(({ step }) => !steps || isInSteps(step, steps));
  if (inSteps.length === 0) throw new UserError(`--steps picks no traces. ${describeSteps(all)}`);
  const missing = names?.find((name) => !inSteps.some((group) => group.name === name));
  if (missing !== undefined) {
    const some = [...new Set(inSteps.slice(0, 3).map(({ name }) => `"${excerpt(name, 40)}"`))].join(", ");
    throw new UserError(
      `There is no group "${missing}"${steps ? " in those steps" : ""}. The first groups are ${some}.`,
    );
  }
  const named = inSteps.filter(({ name }) => !names || names.includes(name));
  if (shard && shard.index > named.length) {
    throw new UserError(
      `Shard ${shard.index} would be empty, with only ${counted(named.length, "group")}. Use fewer shards.`,
    );
  }
  return named.filter((_, place) => !shard || place % shard.of === shard.index - 1);
}
