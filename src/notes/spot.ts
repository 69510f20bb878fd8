import { checksumOf } from "../common/text";
import type { TextSpan } from "../merci/noise/tags";
import type { GroupOutline, RunGroup, RunOutline } from "../runs/run";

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

function isInGroup(spot: Spot, { step, name }: Pick<GroupOutline, "step" | "name">): boolean {
  return spot.group === name && (spot.step ?? null) === step;
}

export const groupAt = (spot: Spot, { groups }: RunOutline): GroupOutline | undefined =>
  groups.find((group) => isInGroup(spot, group));

/** The trace's place in the run. Where the group's order has changed, the checksum finds it. */
export function traceAt(spot: Spot, group: RunGroup): number | undefined {
  if (!isInGroup(spot, group)) return undefined;
  const numbered = group.traces.slice(spot.trace - 1, spot.trace);
  if (spot.checksum === undefined) return numbered[0]?.index;
  return [...numbered, ...group.traces].find(({ trace }) => checksumOf(trace.response) === spot.checksum)?.index;
}
