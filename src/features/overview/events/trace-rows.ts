/** The signals and outcomes of a group's traces, as a few numbers each: a run has a million of them in memory. */
import { rollup } from "d3-array";
import { mean } from "../../../method/statistics";
import type { TraceFacts } from "../../../runs/outcome/facts";
import type { Trace } from "../../../rollouts/trace";
import type { Markers } from "./format";
import type { TraceSignals } from "./signals";

export const FLAGS = {
  hasText: 1,
  empty: 2,
  looping: 4,
  garbled: 8,
  otherScript: 16,
  cutOff: 32,
  noAnswer: 64,
  /** Our grader could judge it, and found it right. */
  graded: 128,
  gradedRight: 256,
  /** The file judged it, by a verdict or by a part of the reward, and found it right. */
  stated: 512,
  statedRight: 1024,
} as const;

/** Each list has an entry for each trace, in the group's order. */
export interface TraceRows {
  flags: number[];
  characters: number[];
  /** −1 where no tag closes the reasoning. */
  reasoning: number[];
  rewards: (number | null)[];
  /** Places in `markerSets`. */
  markers: number[];
  markerSets: Markers[];
  /** The number of tokens that the trainer logged; null unless every trace has one. */
  tokens: number[] | null;
  /** The mean of each part of the reward. */
  parts: Record<string, number>;
}

export interface TraceRow extends Pick<TraceFacts, "reward" | "parts"> {
  flags: number;
  characters: number;
  reasoning: number;
  markers: Markers;
  tokens: number | null;
}

const TOKEN_COUNTS = [
  "response_token_length",
  "response_length",
  "completion_length",
  "completion_tokens",
  "output_tokens",
];

export function rowOf(trace: Trace, signals: TraceSignals | null, facts: TraceFacts): TraceRow {
  const { reward, parts, verdict, matchesExpected } = facts;
  const correctness = parts.find(({ kind }) => kind === "correctness");
  const stated = verdict ?? (correctness ? correctness.value > 0 : null);
  const logged = TOKEN_COUNTS.map((name) => trace[name]).find((count) => typeof count === "number");
  return {
    flags:
      (signals ? FLAGS.hasText : 0) |
      (signals?.isEmpty ? FLAGS.empty : 0) |
      (signals?.isLooping ? FLAGS.looping : 0) |
      (signals?.isGarbled ? FLAGS.garbled : 0) |
      (signals?.isInOtherScript ? FLAGS.otherScript : 0) |
      (facts.isCutOff ? FLAGS.cutOff : 0) |
      (signals && facts.finalAnswer === null ? FLAGS.noAnswer : 0) |
      (matchesExpected === null ? 0 : FLAGS.graded | (matchesExpected ? FLAGS.gradedRight : 0)) |
      (stated === null ? 0 : FLAGS.stated | (stated ? FLAGS.statedRight : 0)),
    characters: trace.response.length,
    reasoning: signals?.reasoning ?? -1,
    markers: signals?.markers ?? "",
    tokens: logged ?? trace.response_ids?.length ?? null,
    ...{ reward, parts },
  };
}

export function packRows(rows: readonly TraceRow[]): TraceRows {
  const markerSets = [...new Set(rows.map(({ markers }) => markers))];
  const parts = rollup(
    rows.flatMap((row) => row.parts),
    (same) => mean(same.map(({ value }) => value)),
    ({ name }) => name,
  );
  return {
    flags: rows.map(({ flags }) => flags),
    characters: rows.map(({ characters }) => characters),
    reasoning: rows.map(({ reasoning }) => reasoning),
    rewards: rows.map(({ reward }) => reward),
    markers: rows.map(({ markers }) => markerSets.indexOf(markers)),
    markerSets,
    tokens: rows.every(({ tokens }) => tokens !== null) ? rows.map(({ tokens }) => tokens!) : null,
    parts: Object.fromEntries(parts),
  };
}

/** A value of each trace of these groups, without the nulls. */
export function collect<Value>(
  groups: readonly TraceRows[],
  of: (rows: TraceRows, member: number) => Value | null,
): Value[] {
  const values: Value[] = [];
  for (const rows of groups)
    for (let member = 0; member < rows.flags.length; member++) {
      const value = of(rows, member);
      if (value !== null) values.push(value);
    }
  return values;
}
