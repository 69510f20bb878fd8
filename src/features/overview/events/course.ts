/** A run as the search for events sees it: its numbered steps in order, each with its groups' rows. */
import { known, mean, sum } from "../../../method/statistics";
import { summedUp, valuesIn, type Measure, type OfTrace } from "./measures";
import { findRises, type Criteria, type Point } from "./rises";
import type { TraceRows } from "./trace-rows";

export type StepRange = [from: number, to: number];

export type Course = readonly { step: number; groups: readonly TraceRows[] }[];

/** When a figure changed, by the run's own step numbers. */
export interface Change {
  step: number;
  /** The step at which a gradual change has reached its level; `step` for a sudden one. */
  settledAt: number;
  /** Its last step; null if it lasts to the end of the run. */
  until: number | null;
  /** The steps that it is compared with; null if it is there from the first step. */
  before: StepRange | null;
  /** The steps that show it at its level, up to the next change of the same figure. */
  after: StepRange;
}

export const groupsIn = (course: Course, [from, to]: StepRange): TraceRows[] =>
  course.flatMap(({ step, groups }) => (from <= step && step <= to ? groups : []));

/** Over all the traces of these steps. */
export function figureIn(
  course: Course,
  range: StepRange | null,
  measure: Pick<Measure, "of" | "isLength">,
): number | null {
  const values = range ? groupsIn(course, range).flatMap((rows) => valuesIn(rows, measure.of)) : [];
  return summedUp(values, measure);
}

export const meanIn = (course: Course, range: StepRange | null, of: OfTrace): number | null =>
  figureIn(course, range, { of });

/** `ofGroup` gives a figure that rises at a change, or null for a group that cannot show it. */
export function findChanges(course: Course, ofGroup: (rows: TraceRows) => number | null, criteria: Criteria): Change[] {
  const points = course.flatMap(({ step, groups }): (Point & { step: number })[] => {
    const values = known(groups.map(ofGroup));
    const value = mean(values);
    const scatter = sum(values.map((own) => (own - value) ** 2));
    return values.length > 0 ? [{ step, value, groups: values.length, scatter }] : [];
  });
  const stepAt = (place: number): number => points[place]!.step;
  return findRises(points, criteria).map(({ baseline, onset, settled, end }, at, all) => {
    const next = Math.min(end, all[at + 1]?.onset ?? end);
    return {
      step: stepAt(onset),
      settledAt: stepAt(settled),
      until: end === points.length ? null : stepAt(end - 1),
      before: onset > 0 ? [stepAt(baseline), stepAt(onset - 1)] : null,
      after: [stepAt(Math.min(settled, next - 1)), stepAt(next - 1)],
    };
  });
}

export function changesOf(course: Course, measure: Measure): Change[] {
  const ofGroup = (rows: TraceRows): number | null => {
    const value = summedUp(valuesIn(rows, measure.of), measure);
    return value === null ? null : measure.toRising(value);
  };
  return findChanges(course, ofGroup, measure);
}
