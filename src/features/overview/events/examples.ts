/** A typical trace from before an event and one from after it. */
import { median, range } from "d3-array";
import type { GroupOutline, RunTrace } from "../../../runs/run";
import type { Overview } from "../overview";
import type { StepRange } from "./course";
import type { RunEvent } from "./run-event";

/** A group's traces; null where a report does not hold them. */
export type TracesOf = (group: GroupOutline) => readonly RunTrace[] | null;

export interface Example {
  group: GroupOutline;
  trace: RunTrace;
}

interface Candidate {
  group: GroupOutline;
  member: number;
  /** The event's measure, or else the length. */
  value: number;
  characters: number;
}

const MOST_GROUPS = 1000;

/** The traces that show what the event's figure was on this side of it, the most ordinary first. */
function candidatesOn(overview: Overview, event: RunEvent, side: 0 | 1, [from, to]: StepRange): Candidate[] {
  const groups = overview.steps.flatMap(({ step, groups }) =>
    step !== null && from <= step && step <= to ? groups : [],
  );
  const stride = Math.ceil(groups.length / MOST_GROUPS);
  const { measure, figures } = event;
  const all = groups
    .filter((_, at) => at % stride === 0)
    .flatMap(({ group, summary: { rows } }) =>
      range(rows.flags.length).flatMap((member): Candidate[] => {
        const characters = rows.characters[member]!;
        const value = measure ? measure.of(rows, member) : characters;
        return value === null ? [] : [{ group, member, value, characters }];
      }),
    );
  const isTelling = ({ value }: Candidate): boolean => {
    if (!measure || measure.isLength) return true;
    const beyond = measure.toRising(value) - measure.toRising(figures[side]!);
    return side === 0 ? beyond <= 1e-9 : beyond >= -1e-9;
  };
  const telling = all.filter(isTelling);
  const sizeOf = ({ value, characters }: Candidate): number => (measure?.isLength ? value : characters);
  const usual = median(telling, sizeOf)!;
  return telling.sort((a, b) => Math.abs(sizeOf(a) - usual) - Math.abs(sizeOf(b) - usual));
}

/** Null for a side that has no trace to show. */
export function examplesOf(overview: Overview, event: RunEvent, tracesOf: TracesOf): (Example | null)[] {
  const before = event.before ? candidatesOn(overview, event, 0, event.before) : [];
  const after = candidatesOn(overview, event, 1, event.after);
  const first = (candidates: readonly Candidate[]): Example | null => {
    for (const { group, member } of candidates) {
      const trace = tracesOf(group)?.[member];
      if (trace) return { group, trace };
    }
    return null;
  };
  const later = first(after);
  // Two answers to one prompt show the change best, so long as the earlier is among the more ordinary half.
  const onSamePrompt = before.slice(0, before.length / 2).filter(({ group }) => group.prompt === later?.group.prompt);
  return [first(onSamePrompt) ?? first(before), later];
}
