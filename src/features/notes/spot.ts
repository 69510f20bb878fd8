import { checksumOf } from "../../common/text";
import type { TextSpan } from "../../method/noise/tags";
import type { GroupOutline, Run, RunGroup, RunOutline } from "../../runs/run";

/** A trace, or a part of its response, named so that it is found again after the run has grown or been scored. */
export interface Spot {
  step?: number | undefined;
  group: string;
  /** Its number in the group, from 1. */
  trace: number;
  /** Of the response. It keeps a note off another trace that has come to stand in the same place. */
  checksum?: string | undefined;
  /** In UTF-16 units of the response, which do not depend on a tokenizer. */
  span?: TextSpan | undefined;
}

export function spotOf({ step, name, traces }: RunGroup, index: number, span?: TextSpan): Spot {
  const at = traces.findIndex((one) => one.index === index);
  const { response } = traces[at]!.trace;
  // A file of token ids gets its text only when it is scored.
  const checksum = response === "" ? undefined : checksumOf(response);
  return { step: step ?? undefined, group: name, trace: at + 1, checksum, span };
}

type Named = Pick<GroupOutline, "step" | "name">;

const isInGroup = (spot: Spot, { step, name }: Named): boolean => spot.group === name && (spot.step ?? null) === step;

/** Without what was added to tell it from another group's. */
const plainName = (name: string): string => name.replace(/(?: \([^()]*\))+$/, "");

/** A group may since have got its step from a name, or have been joined or split. The checksum then decides. */
function mayBeInGroup(spot: Spot, { step, name }: Named): boolean {
  const isSameStep = spot.step === undefined || spot.step === step;
  return spot.checksum !== undefined && isSameStep && plainName(spot.group) === plainName(name);
}

/** The groups to look in, the likeliest first. */
function groupsAt(spot: Spot, { groups }: RunOutline): GroupOutline[] {
  const found = groups.filter((group) => isInGroup(spot, group) || mayBeInGroup(spot, group));
  return found.sort((a, b) => Number(isInGroup(spot, b)) - Number(isInGroup(spot, a)));
}

export const groupAt = (spot: Spot, run: RunOutline): GroupOutline | undefined => groupsAt(spot, run)[0];

/** The trace's place in the run, if the run has it. */
export function findTrace(spot: Spot, run: Run): number | undefined {
  for (const group of groupsAt(spot, run)) {
    const trace = traceAt(spot, run.load(group));
    if (trace !== undefined) return trace;
  }
  return undefined;
}

/** The trace's place in the run. Where the group's order has changed, the checksum finds it. */
export function traceAt(spot: Spot, group: RunGroup): number | undefined {
  if (!isInGroup(spot, group) && !mayBeInGroup(spot, group)) return undefined;
  const numbered = group.traces.slice(spot.trace - 1, spot.trace);
  if (spot.checksum === undefined) return numbered[0]?.index;
  return [...numbered, ...group.traces].find(({ trace }) => checksumOf(trace.response) === spot.checksum)?.index;
}
