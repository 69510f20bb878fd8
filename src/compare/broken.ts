/** Whether a side has stopped working as a policy, which matters more than any difference in its figures. */
import { greatest, median } from "d3-array";
import { known, mean, meanOfKnown } from "../merci/statistics";
import { typicalTrace } from "../overview/answers";
import { NEXT_TO_NO_REASONING } from "../overview/events/measures";
import { meanDifference } from "./bootstrap";
import { SYMPTOMS, type GroupDigest, type Symptom } from "./digest";
import { both, type Both, type Pair } from "./pairing";

/** A share must exceed the other side's by `tested` and by more than chance, or else by `plain`. */
const GAP = { tested: 0.25, plain: 0.5 };
const FEWEST_TRACES = 8;
/** Half of a side's responses with one of these is a fault, whatever the other side does. */
const ALWAYS_WRONG: readonly Symptom[] = ["garbled", "loops", "empty"];
/** A side guesses if the other reasons at this many times its length, and is right this much more often. */
const GUESSING = { ratio: 2, loss: 0.15 };
/** The end of a training is its last steps that hold this share of the pairs, and at least so many. */
const END = { share: 0.1, pairs: 8 };

export interface Fault {
  kind: Symptom | "guesses";
  /** This side's figure and the other's: a share of the traces, or for `guesses` the median characters of reasoning. */
  own: number;
  other: number | null;
}

export interface BrokenSide {
  faults: Fault[];
  /** The last steps of a training, where the faults were found in those. */
  steps: [from: number, to: number] | null;
  /** A trace with the first fault, and the other side's answer to the same prompt. */
  traces: Both<number>;
}

/** The pairs of the last steps; null unless the runs are paired step by step, and there are earlier steps too. */
export function endOf(pairs: readonly Pair[]): { steps: [number, number]; pairs: Pair[] } | null {
  const inStep = pairs.filter(({ sides: [a, b] }) => a.step !== null && a.step === b.step);
  const steps = inStep.map(({ sides }) => sides[0].step!).sort((a, b) => b - a);
  const from = steps[Math.max(END.pairs, Math.ceil(END.share * steps.length)) - 1];
  if (from === undefined || from === steps.at(-1)) return null;
  return { steps: [from, steps[0]!], pairs: inStep.filter(({ sides }) => sides[0].step! >= from) };
}

/** Pairs with the side in question first. */
const facing = (pairs: readonly Pair[], side: 0 | 1): readonly Pair[] =>
  side === 0 ? pairs : pairs.map(({ prompt, sides: [a, b] }) => ({ prompt, sides: [b, a] }));

function exceeds(
  pairs: readonly Pair[],
  of: (group: GroupDigest) => number | null,
  gap: number,
  least: number,
): boolean {
  if (gap >= GAP.plain) return true;
  const differences = pairs.flatMap(({ prompt, sides }) => {
    const [own, other] = both((side) => of(sides[side]));
    return own === null || other === null ? [] : { prompt, difference: own - other };
  });
  return gap >= least && differences.length > 0 && !meanDifference(differences, 0).within_noise;
}

function faultOf(pairs: readonly Pair[], kind: Symptom): Fault | null {
  const [ours, theirs] = both((side) => pairs.flatMap(({ sides }) => known(sides[side].symptoms[kind])));
  if (ours.length < FEWEST_TRACES) return null;
  const [own, other] = [mean(ours), theirs.length < FEWEST_TRACES ? null : mean(theirs)];
  const isFault =
    (ALWAYS_WRONG.includes(kind) && own >= GAP.plain) ||
    (other !== null && exceeds(pairs, (group) => meanOfKnown(group.symptoms[kind]), own - other, GAP.tested));
  return isFault ? { kind, own, other } : null;
}

/** Up to the tag that closes it, or else the whole response. */
const reasoningIn = ({ rows }: GroupDigest): number[] =>
  rows.reasoning.map((length, member) => (length < 0 ? rows.characters[member]! : length));

/** Our grader helps out where the run does not say which traces are right. */
const errorsIn = ({ traces }: GroupDigest): number | null =>
  meanOfKnown(
    known(traces.map(({ matchesExpected, right }) => right || (matchesExpected ?? right))).map((right) =>
      Number(!right),
    ),
  );

function guessing(pairs: readonly Pair[]): Fault | null {
  const lengths = both((side) => pairs.flatMap(({ sides }) => reasoningIn(sides[side])));
  const [own, other] = both((side) => median(lengths[side])!);
  const hasText = pairs.some(({ sides }) => sides[0].symptoms.empty.includes(0));
  if (!hasText || lengths[0].length < FEWEST_TRACES || own > NEXT_TO_NO_REASONING) return null;
  if (other <= NEXT_TO_NO_REASONING || other < GUESSING.ratio * own) return null;
  const [ours, theirs] = both((side) => meanOfKnown(pairs.map(({ sides }) => errorsIn(sides[side]))));
  const isWorse = ours !== null && theirs !== null && exceeds(pairs, errorsIn, ours - theirs, GUESSING.loss);
  return isWorse ? { kind: "guesses", own, other } : null;
}

function exampleOf(pairs: readonly Pair[], { kind, own }: Fault): Both<number> {
  const marksIn = (group: GroupDigest): (number | null)[] =>
    kind === "guesses" ? reasoningIn(group).map((length) => Number(length <= own)) : group.symptoms[kind];
  const shareIn = (group: GroupDigest): number => meanOfKnown(marksIn(group)) ?? 0;
  const faulty = pairs.filter(({ sides }) => marksIn(sides[0]).includes(1));
  const [ours, theirs] = greatest(faulty, ({ sides }) => shareIn(sides[0]) - shareIn(sides[1]))!.sides;
  const sound = marksIn(theirs).indexOf(0);
  return [ours.members[marksIn(ours).indexOf(1)]!, sound < 0 ? typicalTrace(theirs, theirs) : theirs.members[sound]!];
}

/** A training that broke late shows it only at its end, so that is looked at first. */
export function brokenSide(all: readonly Pair[], side: 0 | 1): BrokenSide | null {
  for (const { steps, pairs: some } of [...known([endOf(all)]), { steps: null, pairs: all }]) {
    const pairs = facing(some, side);
    const faults = pairs.length === 0 ? [] : known([...SYMPTOMS.map((kind) => faultOf(pairs, kind)), guessing(pairs)]);
    if (faults.length === 0) continue;
    const [own, other] = exampleOf(pairs, faults[0]!);
    return { faults, steps, traces: side === 0 ? [own, other] : [other, own] };
  }
  return null;
}
