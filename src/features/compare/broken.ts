/**
 * Whether a side has stopped working as a policy, which matters more than any difference in its figures. All of its groups are
 * read, paired or not, since two real trainings may share only a handful of prompts.
 */
import { greatest, groups as groupsBy, median, rollups } from "d3-array";
import { known, mean, meanOfKnown, standardDeviation } from "../../method/statistics";
import { typicalTrace } from "../overview/answers";
import { missingFrom } from "../overview/events/format";
import { NEXT_TO_NO_REASONING } from "../overview/events/measures";
import { studentMargin } from "../overview/significance";
import { SYMPTOMS, type GroupDigest, type Symptom } from "./digest";
import { both, type Both } from "./pairing";

/** A share must exceed the other side's by `tested` and by more than chance, or else by `plain`. */
const GAP = { tested: 0.25, plain: 0.5 };
const FEWEST_TRACES = 8;
/** Half of a side's responses with one of these is a fault, whatever the other side does. */
const ALWAYS_WRONG: readonly Symptom[] = ["garbled", "loops", "empty"];
/** A side guesses if the other reasons at this many times its length, and is right this much more often. */
const GUESSING = { ratio: 2, loss: 0.15 };
/** The end of a training is its last steps that hold this share of its groups, and at least so many. */
const END = { share: 0.1, groups: 8 };

export interface Fault {
  kind: Symptom | "guesses";
  /** This side's figure and the other's: a share of the traces, or for `guesses` the median characters of reasoning. */
  own: number;
  other: number | null;
  /** For `off-format`, the marker that is most often missing. */
  marker?: string;
}

export interface BrokenSide {
  faults: Fault[];
  /** The last steps of a training, where the faults were found in those. */
  steps: [from: number, to: number] | null;
  /** A trace with the first fault, and a trace of the other side, which is on the same prompt if it can be. */
  traces: Both<number>;
}

/** The groups of the side in question, and then the other's. */
type Facing = Both<readonly GroupDigest[]>;

/** A figure for each trace of a group; null where it does not apply. */
type OfTraces = (group: GroupDigest) => (number | null)[];

/** The last steps of a training, from each group's step. Null where there are no earlier ones. */
export function endOf(groupSteps: readonly (number | null)[]): [from: number, to: number] | null {
  const steps = known(groupSteps).sort((a, b) => b - a);
  const from = steps[Math.max(END.groups, Math.ceil(END.share * steps.length)) - 1];
  return from === undefined || from === steps.at(-1) ? null : [from, steps[0]!];
}

const valuesOn = (sides: Facing, of: OfTraces): Both<number[]> => both((side) => known(sides[side].flatMap(of)));

/** By Welch's test over the prompts' means, with the degrees of freedom of the side that has fewer. */
function exceeds(sides: Facing, of: OfTraces, least: number): boolean {
  const [ours, theirs] = valuesOn(sides, of);
  if (Math.min(ours.length, theirs.length) < FEWEST_TRACES) return false;
  const gap = mean(ours) - mean(theirs);
  if (gap < least || gap >= GAP.plain) return gap >= least;
  const means = both((side) =>
    known(groupsBy(sides[side], ({ core, name }) => core || name).map(([, own]) => meanOfKnown(own.flatMap(of)))),
  );
  const error = Math.hypot(...means.map((own) => standardDeviation(own, "sample") / Math.sqrt(own.length)));
  const freedom = Math.min(means[0].length, means[1].length) - 1;
  return freedom > 0 && mean(means[0]) - mean(means[1]) > studentMargin(freedom) * error;
}

function mostOftenMissing(groups: readonly GroupDigest[], format: readonly string[]): string {
  const missing = groups.flatMap(({ rows }) => rows.markers.flatMap((at) => missingFrom(rows.markerSets[at]!, format)));
  return greatest(
    rollups(missing, ({ length }) => length, String),
    ([, count]) => count,
  )![0];
}

function faultOf(sides: Facing, kind: Symptom, format: readonly string[]): Fault | null {
  const of: OfTraces = ({ symptoms }) => symptoms[kind];
  const [ours, theirs] = valuesOn(sides, of);
  const isWrongByItself = ALWAYS_WRONG.includes(kind) && ours.length >= FEWEST_TRACES && mean(ours) >= GAP.plain;
  if (!isWrongByItself && !exceeds(sides, of, GAP.tested)) return null;
  const fault = { kind, own: mean(ours), other: meanOfKnown(theirs) };
  return kind === "off-format" ? { ...fault, marker: mostOftenMissing(sides[0], format) } : fault;
}

/** Up to the tag that closes it, or else the whole response. An empty response is a fault of its own. */
const reasoningIn: OfTraces = ({ rows, symptoms }) =>
  rows.reasoning.map((length, at) => (symptoms.empty[at] !== 0 ? null : length < 0 ? rows.characters[at]! : length));

/** Our grader helps out where the run does not say which traces are right. */
const errorsIn: OfTraces = ({ traces }) =>
  traces.map(({ right, matchesExpected }) => {
    const isRight = right || (matchesExpected ?? right);
    return isRight === null ? null : Number(!isRight);
  });

function guessing(sides: Facing): Fault | null {
  const [own, other] = valuesOn(sides, reasoningIn).map((lengths) => median(lengths));
  if (own === undefined || other === undefined || own > NEXT_TO_NO_REASONING) return null;
  const otherReasons = other > Math.max(NEXT_TO_NO_REASONING, GUESSING.ratio * own);
  return otherReasons && exceeds(sides, errorsIn, GUESSING.loss) ? { kind: "guesses", own, other } : null;
}

function exampleOf([ours, theirs]: Facing, { kind, own }: Fault): Both<number> {
  const marksIn: OfTraces = (group) =>
    kind === "guesses" ? reasoningIn(group).map((length) => Number((length ?? NaN) <= own)) : group.symptoms[kind];
  const sound = theirs.filter((group) => marksIn(group).includes(0));
  const byPrompt = new Map(sound.map((group) => [group.core, group]));
  const faulty = ours.filter((group) => marksIn(group).includes(1));
  const first = greatest(faulty, (group) => Number(byPrompt.has(group.core)) + meanOfKnown(marksIn(group))!)!;
  const second = byPrompt.get(first.core) ?? sound[0] ?? theirs[0]!;
  return [
    first.members[marksIn(first).indexOf(1)]!,
    second.members[marksIn(second).indexOf(0)] ?? typicalTrace(second, second),
  ];
}

/** A training that broke late shows it only at its end, so that is looked at first. */
export function brokenSides(groups: Facing, format: readonly string[]): Both<BrokenSide | null> {
  if (groups.some(({ length }) => length === 0)) return [null, null];
  const ends = both((side) => endOf(groups[side].map(({ step }) => step)));
  const last = both((side) => groups[side].filter(({ step }) => !ends[side] || (step ?? NaN) >= ends[side][0]));
  return both((side) => {
    for (const scope of ends[side] ? [last, groups] : [last]) {
      const sides: Facing = [scope[side], scope[1 - side]!];
      const faults = known([...SYMPTOMS.map((kind) => faultOf(sides, kind, format)), guessing(sides)]);
      if (faults.length === 0) continue;
      const [own, other] = exampleOf(sides, faults[0]!);
      return { faults, steps: scope === last ? ends[side] : null, traces: side === 0 ? [own, other] : [other, own] };
    }
    return null;
  });
}
