/** The events of an overview. They are found only when asked for, since a run that is still being read has none yet. */
import { least } from "d3-array";
import { rememberLast } from "../../../method/remember";
import { numberedSteps, type Overview } from "../overview";
import type { Course, StepRange } from "./course";
import { diversityChangeOf } from "./diversity";
import { findEvents } from "./events";
import { EVENT_KINDS } from "./measures";
import type { RunEvent } from "./run-event";

/** With less, not even a run of pure word salad would be named. */
export const FEWEST_FOR_EVENTS = { steps: 3, groups: 8 };
/** In steps. Events so close are sides of one failure. */
const ONE_FAILURE = 5;

const courseOf = ({ steps }: Overview): Course =>
  steps.flatMap(({ step, groups }) =>
    step === null ? [] : { step, groups: groups.map(({ summary }) => summary.rows) },
  );

export function canHaveEvents(overview: Overview): boolean {
  const course = courseOf(overview);
  const groups = course.reduce((total, step) => total + step.groups.length, 0);
  return course.length >= FEWEST_FOR_EVENTS.steps && groups >= FEWEST_FOR_EVENTS.groups;
}

/** In the order of their steps. */
export const eventsOf = rememberLast((overview: Overview): RunEvent[] =>
  canHaveEvents(overview)
    ? findEvents(courseOf(overview), overview.norms, {
        diversity: diversityChangeOf(overview),
        isFiltered: overview.isFiltered,
      })
    : [],
);

/** The problems, in bunches that begin together. */
export function failuresAmong(events: readonly RunEvent[]): RunEvent[][] {
  const failures: RunEvent[][] = [];
  for (const event of events.filter(({ isProblem }) => isProblem)) {
    const last = failures.at(-1);
    // A change of length or diversity is a problem only as a part of another, which may be gradual.
    const isEffect = event.kind === "longer" || event.kind === "diversity-fell";
    const began = last && (isEffect ? Math.max(...last.map(({ settledAt }) => settledAt)) : last[0]!.step);
    if (last && event.step <= began! + ONE_FAILURE) last.push(event);
    else failures.push([event]);
  }
  return failures;
}

export const likeliestCause = (failure: readonly RunEvent[]): RunEvent =>
  least(failure, ({ kind }) => EVENT_KINDS.indexOf(kind))!;

/** The event that a page opens on: the cause of the first failure, or else the first change. */
export function firstToTell(events: readonly RunEvent[]): RunEvent | undefined {
  const [first] = failuresAmong(events);
  return first ? likeliestCause(first) : events[0];
}

/**
 * What "What changed" compares unless told otherwise: either side of the event, as far as the problems before and after
 * it. With no event, it is the first third of the run and the last.
 */
export function usualRanges(
  overview: Overview,
  event = firstToTell(eventsOf(overview)),
): [StepRange, StepRange] | null {
  const steps = numberedSteps(overview);
  if (steps.length < 2) return null;
  const third = Math.max(1, Math.floor(steps.length / 3));
  if (!event?.before)
    return [
      [steps[0]!, steps[third - 1]!],
      [steps.at(-third)!, steps.at(-1)!],
    ];
  const onsets = failuresAmong(eventsOf(overview)).map((failure) => failure[0]!.step);
  const earlier = onsets.findLast((step) => step < event.step - ONE_FAILURE) ?? -Infinity;
  const later = onsets.find((step) => step > event.after[0] + ONE_FAILURE) ?? Infinity;
  const lastBefore = (limit: number): number => steps.findLast((step) => step < limit)!;
  return [
    [Math.max(event.before[0], earlier), lastBefore(event.step)],
    [event.after[0], Math.min(event.after[1], lastBefore(later))],
  ];
}
