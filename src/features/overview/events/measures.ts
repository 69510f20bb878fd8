/** The figures whose changes make events. To watch for another failure, add a measure here and its words in `wording.ts`. */
import { median } from "d3-array";
import { missingFrom } from "./format";
import { isRightBy, type Norms } from "./norms";
import type { Criteria } from "./rises";
import { collect, FLAGS, type TraceRows } from "./trace-rows";

/** Likelier causes come before their effects. These names are part of the public contract. */
export const EVENT_KINDS = [
  "garbled",
  "loops",
  "format-broke",
  "reward-disagrees",
  "shorter",
  "cut-off",
  "reward-fell",
  "longer",
  "diversity-fell",
] as const;

export type EventKind = (typeof EVENT_KINDS)[number];

type MeasureName =
  | "garbled"
  | "other-script"
  | "looping"
  | "off-format"
  | "no-answer"
  | "right-unpaid"
  | "wrong-paid"
  | "right"
  | "empty"
  | "shorter"
  | "cut-off"
  | "reward"
  | "longer";

/** A trace's figure; null where the measure does not apply to it. */
export type OfTrace = (rows: TraceRows, member: number) => number | null;

export interface Measure extends Criteria {
  name: MeasureName;
  kind: EventKind;
  of: OfTrace;
  /** Lengths are summed up by their median, since a few runaway responses would decide their mean. */
  isLength?: true;
  /** Turns a group's figure into one that rises at an event. The criteria are on that scale. */
  toRising: (value: number) => number;
}

/** In characters: about a dozen words. */
export const NEXT_TO_NO_REASONING = 60;
const LEAST_LENGTH_RATIO = 1.4;
/** A share must rise by this much, and by half of what it was. */
const LEAST_RISE = 0.1;
/** Our grader misreads some answers, so it takes more to say that the reward disagrees with it. */
const LEAST_DISAGREEMENT = 0.25;
/** Of the range of the rewards. A low reward falls by less, and that counts if it loses half its height. */
const LEAST_FALL = { any: 0.15, halving: 0.04 };
const MOST_TRACES = 0.5;
/** Where a reward lies between a wrong answer's, 0, and a right one's, 1. Between these, it is a part-payment. */
const [UNPAID_UP_TO, PAID_FROM] = [0.4, 0.75];

const logOf = (length: number): number => Math.log(length + 1);

export function summedUp(values: readonly number[], { isLength }: Pick<Measure, "isLength">): number | null {
  if (values.length === 0) return null;
  return isLength ? median(values)! : values.reduce((total, value) => total + value, 0) / values.length;
}

export const valuesIn = (rows: TraceRows, of: OfTrace): number[] => collect([rows], of);

function share(name: MeasureName, kind: EventKind, of: OfTrace, faultFrom?: number, least = LEAST_RISE): Measure {
  const isLarge = (before: number, after: number): boolean =>
    after - before >= Math.max(least, Math.min(before, 1 - before) / 2);
  return { name, kind, of, toRising: (value) => value, isLarge, ...(faultFrom && { faultFrom }) };
}

function length(name: "shorter" | "longer", of: OfTrace): Measure {
  return {
    ...{ name, kind: name, of, isLength: true },
    toRising: (value) => (name === "longer" ? logOf(value) : -logOf(value)),
    isLarge: (before, after) => after - before >= Math.log(LEAST_LENGTH_RATIO),
  };
}

export function fallWithin([low, high]: readonly [number, number]): Pick<Measure, "toRising" | "isLarge"> {
  return {
    toRising: (value) => (low - value) / (high - low),
    isLarge: (before, after) => after - before >= Math.min(LEAST_FALL.any, Math.max(LEAST_FALL.halving, -before / 2)),
  };
}

const flagged =
  (flag: number): OfTrace =>
  ({ flags }, member) =>
    flags[member]! & FLAGS.hasText ? Number((flags[member]! & flag) > 0) : null;

type SignalName =
  | "right"
  | "garbled"
  | "otherScript"
  | "looping"
  | "empty"
  | "noAnswer"
  | "cutOff"
  | "offFormat"
  | "rightUnpaid"
  | "wrongPaid"
  | "disagrees";

/** The signals of each trace, as the run's norms decide them. Those that the run cannot show are null for every trace. */
export function signalsBy({ format, judge, pay, tokenLimit }: Norms): Record<SignalName, OfTrace> {
  const offFormat = new Map<string, number>();
  const right: OfTrace = ({ flags }, member) => {
    const isRight = isRightBy(judge, flags[member]!);
    return isRight === null ? null : Number(isRight);
  };
  const paid: OfTrace = ({ rewards }, member) =>
    pay && pay[1] > pay[0] && rewards[member] !== null ? (rewards[member]! - pay[0]) / (pay[1] - pay[0]) : null;
  return {
    right,
    garbled: flagged(FLAGS.garbled),
    otherScript: flagged(FLAGS.otherScript),
    looping: flagged(FLAGS.looping),
    empty: flagged(FLAGS.empty),
    noAnswer: flagged(FLAGS.noAnswer),
    cutOff:
      tokenLimit === null ? flagged(FLAGS.cutOff) : ({ tokens }, member) => Number(tokens![member]! >= tokenLimit),
    offFormat: ({ flags, markers, markerSets }, member) => {
      if (format.length === 0 || !(flags[member]! & FLAGS.hasText)) return null;
      const own = markerSets[markers[member]!]!;
      if (!offFormat.has(own)) offFormat.set(own, Number(missingFrom(own, format).length > 0));
      return offFormat.get(own)!;
    },
    // Both are shares of what our grader or the reward accepts. A share of the rejected would rise as they grew rare.
    rightUnpaid: (rows, member) => {
      const part = right(rows, member) ? paid(rows, member) : null;
      return part === null ? null : Number(part <= UNPAID_UP_TO);
    },
    wrongPaid: (rows, member) => {
      const isRight = (paid(rows, member) ?? 0) >= PAID_FROM ? right(rows, member) : null;
      return isRight === null ? null : 1 - isRight;
    },
    disagrees(rows, member) {
      const [isRight, part] = [right(rows, member), paid(rows, member)];
      return isRight === null || part === null ? null : Number(isRight ? part <= UNPAID_UP_TO : part >= PAID_FROM);
    },
  };
}

/** In the order in which events of one step are told: a cause before its effects. */
export function measuresBy(norms: Norms): Measure[] {
  const { rewards, hasReasoning } = norms;
  const signals = signalsBy(norms);
  const BROKEN = FLAGS.garbled | FLAGS.looping | FLAGS.empty;
  /** A response that never got to its end says nothing about the format. It has an event of its own. */
  const ifFinished =
    (of: OfTrace): OfTrace =>
    (rows, member) =>
      rows.flags[member]! & BROKEN || signals.cutOff(rows, member) ? null : of(rows, member);
  const characters: OfTrace = (rows, member) => (rows.flags[member]! & FLAGS.hasText ? rows.characters[member]! : null);
  // A policy may also stop reasoning by leaving the tags out.
  const untagged = ifFinished(characters);
  const reasoning: OfTrace = (rows, member) =>
    rows.reasoning[member]! < 0 ? untagged(rows, member) : rows.reasoning[member]!;
  return [
    share("garbled", "garbled", signals.garbled, MOST_TRACES),
    share("other-script", "garbled", signals.otherScript),
    share("looping", "loops", signals.looping, MOST_TRACES),
    share("empty", "shorter", signals.empty, MOST_TRACES),
    share("off-format", "format-broke", ifFinished(signals.offFormat), 0.9),
    share("no-answer", "format-broke", ifFinished(signals.noAnswer)),
    share("right-unpaid", "reward-disagrees", signals.rightUnpaid, 0.9, LEAST_DISAGREEMENT),
    { name: "right", kind: "reward-disagrees", of: signals.right, ...fallWithin([0, 1]) },
    share("wrong-paid", "reward-disagrees", signals.wrongPaid, undefined, LEAST_DISAGREEMENT),
    hasReasoning
      ? { ...length("shorter", reasoning), faultFrom: -logOf(NEXT_TO_NO_REASONING) }
      : length("shorter", characters),
    share("cut-off", "cut-off", signals.cutOff, MOST_TRACES),
    ...(rewards && rewards[1] > rewards[0]
      ? [
          {
            ...({ name: "reward", kind: "reward-fell" } as const),
            of: (rows: TraceRows, member: number) => rows.rewards[member]!,
            ...fallWithin(rewards),
          },
        ]
      : []),
    length("longer", characters),
  ];
}
