/** What happened in a run: the changes in its measures, less those that only repeat another. */
import { greatest, least, rollups } from "d3-array";
import { distinct, known, meanOfKnown } from "../../../method/statistics";
import { changesOf, figureIn, findChanges, groupsIn, meanIn, type Change, type Course, type StepRange } from "./course";
import { missingFrom } from "./format";
import { fallWithin, measuresBy, signalsBy, valuesIn, type EventKind, type Measure, type OfTrace } from "./measures";
import type { Norms } from "./norms";
import { areTogether, costsReward, judgeProblems, rewardHeld } from "./problems";
import type { Move, RunEvent } from "./run-event";

type Found = Omit<RunEvent, "reward" | "right">;

/** A change that concerns the whole group, and is judged already. */
export type DiversityChange = Change & Pick<RunEvent, "figures" | "subject" | "isProblem">;

const FEWEST_WITH_RIGHT = { groups: 10, share: 0.1 };
const FINISHED = { steps: 10, leastShare: 0.25 };
const CAUSES: readonly EventKind[] = ["garbled", "loops", "format-broke"];
const OF_SUCCESS: readonly RunEvent["name"][] = ["reward", "right", "reward-part"];
const UNLUCKY_GROUPS = 5;

function commonestMissing(course: Course, range: StepRange, { format }: Norms, { of }: Measure): string | null {
  const lacking = groupsIn(course, range).flatMap((rows) =>
    rows.markers.flatMap((place, member) => (of(rows, member) ? missingFrom(rows.markerSets[place]!, format) : [])),
  );
  const counts = rollups(
    lacking,
    (same) => same.length,
    (marker) => marker,
  );
  return greatest(counts, ([, count]) => count)?.[0] ?? null;
}

/** Each part of the reward is tested as the whole is, since a sum can hold while one part gives way to another. */
function fallsOfParts(course: Course): Found[] {
  const groups = course.flatMap((step) => step.groups);
  return distinct(groups.flatMap(({ parts }) => Object.keys(parts))).flatMap((name) => {
    const values = known(groups.map(({ parts }) => parts[name]));
    // A part that hardly varies must not have its noise blown up, so its range is taken to include 0 and 1.
    const low = values.reduce((lowest, value) => Math.min(lowest, value), 0);
    const fall = fallWithin([low, values.reduce((most, value) => Math.max(most, value), low + 1)]);
    const changes = findChanges(course, ({ parts }) => (name in parts ? fall.toRising(parts[name]!) : null), fall);
    return changes.map((change): Found => ({
      ...{ ...change, kind: "reward-fell", name: "reward-part", measure: null, subject: name, isProblem: false },
      figures: [null, 0],
    }));
  });
}

/** A verifier that never worked leaves no change to find. */
function unrelatedReward(course: Course, norms: Norms): Found[] {
  const { pay, judge } = norms;
  if (!pay || pay[1] > pay[0] || judge !== "grader") return [];
  const [{ right }, after] = [signalsBy(norms), [course[0]!.step, course.at(-1)!.step] satisfies StepRange];
  const withRight = groupsIn(course, after).filter((rows) => valuesIn(rows, right).includes(1));
  const share = figureIn(course, after, { of: right })!;
  if (withRight.length < FEWEST_WITH_RIGHT.groups || Math.min(share, 1 - share) < FEWEST_WITH_RIGHT.share) return [];
  return [
    {
      ...{ kind: "reward-disagrees", name: "reward-unrelated", measure: null, subject: null, isProblem: true },
      ...{ step: after[0], settledAt: after[0], until: null, before: null, after, figures: [null, share] },
    },
  ];
}

/** These faults are worth telling even if the run had them from its first step. */
const TOLD_FROM_THE_START: readonly RunEvent["name"][] = ["garbled", "looping", "empty", "cut-off"];

/** An event says nothing new beside one of these that begins with it. */
const REPEATS: Partial<Record<RunEvent["name"], readonly RunEvent["name"][]>> = {
  "other-script": ["garbled"],
  "no-answer": ["off-format"],
  shorter: ["empty"],
  right: ["reward"],
  "wrong-paid": ["right"],
  "reward-part": ["reward", "right"],
};

/** A length that returns to what it was is the end of one event, and not the start of another. */
function isReturn({ name, step, settledAt }: RunEvent, other: RunEvent): boolean {
  const isOpposite = [name, other.name].sort().join() === "longer,shorter";
  return isOpposite && other.step < step && other.until !== null && step - 2 <= other.until && other.until <= settledAt;
}

/** The format is judged on finished responses, and a few of those among many broken ones say little. */
function isWellFounded({ kind, measure, after }: Found, course: Course): boolean {
  if (kind !== "format-broke") return true;
  const first = course.filter(({ step }) => step >= after[0]).slice(0, FINISHED.steps);
  return meanIn(first, after, (rows, member) => Number(measure!.of(rows, member) !== null))! >= FINISHED.leastShare;
}

/** A few hard prompts just before a failure look like its beginning. The failure's own signs date it better. */
function datedByCause(event: Found, all: readonly Found[], course: Course): Found {
  if (!OF_SUCCESS.includes(event.name)) return event;
  const near = all.filter(({ name, step }) => !OF_SUCCESS.includes(name) && step >= event.step - 1);
  const cause = least(near, ({ step }) => step);
  if (!cause?.before || !CAUSES.includes(cause.kind) || event.settledAt > event.step) return event;
  const unlucky = groupsIn(course, [event.step, cause.step - 1]).length;
  if (unlucky === 0 || unlucky > UNLUCKY_GROUPS || cause.step >= event.after[1]) return event;
  const { step } = cause;
  const before: StepRange = [event.before![0], course.findLast((one) => one.step < step)!.step];
  return { ...event, step, settledAt: step, before, after: [step, event.after[1]] };
}

function withFigures(event: Found, course: Course): Found {
  const { measure, subject, before, after } = event;
  const over = (range: StepRange): number =>
    measure
      ? figureIn(course, range, measure)!
      : meanOfKnown(groupsIn(course, range).map(({ parts }) => parts[subject!] ?? null))!;
  return { ...event, figures: [before && over(before), over(after)] };
}

/** In the order of their steps. */
export function findEvents(
  course: Course,
  norms: Norms,
  { diversity, isFiltered }: { diversity: DiversityChange | null; isFiltered: boolean },
): RunEvent[] {
  if (course.length < 2) return [];
  const measured = measuresBy(norms).flatMap((measure) =>
    changesOf(course, measure)
      .filter(({ before }) => before !== null || TOLD_FROM_THE_START.includes(measure.name))
      .map((change): Found => ({
        ...{ ...change, kind: measure.kind, name: measure.name, measure, isProblem: false },
        figures: [null, 0],
        subject: measure.name === "off-format" ? commonestMissing(course, change.after, norms, measure) : null,
      })),
  );
  const all = [...measured.filter((event) => isWellFounded(event, course)), ...fallsOfParts(course)]
    .map((event, _, others) => withFigures(datedByCause(event, others, course), course))
    .concat(unrelatedReward(course, norms));
  if (diversity) all.push({ ...diversity, kind: "diversity-fell", name: "diversity", measure: null });
  const move = ({ before, after }: Change, of: OfTrace): Move | null => {
    const [was, is] = [meanIn(course, before, of), meanIn(course, after, of)];
    return was === null || is === null ? null : [was, is];
  };
  const events = all.map((event): RunEvent => {
    const moves = {
      reward: move(event, ({ rewards }, member) => rewards[member]!),
      right: move(event, signalsBy(norms).right),
    };
    // Fewer right answers disagree with the reward only if that does not show it.
    const isShown = event.name === "right" && !rewardHeld(moves, norms);
    return { ...event, ...moves, kind: isShown ? "reward-fell" : event.kind };
  });
  const judged = judgeProblems(events, { course, norms, isFiltered });
  return judged
    .filter((event) => !judged.some((other) => REPEATS[event.name]?.includes(other.name) && areTogether(event, other)))
    .filter((event) => !judged.some((other) => isReturn(event, other)))
    .filter((event) => event.kind !== "format-broke" || costsReward(event, { course, norms }) !== false)
    .sort((a, b) => a.step - b.step);
}
