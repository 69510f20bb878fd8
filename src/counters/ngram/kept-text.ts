/** Whole traces that a head keeps beside its counts, to show where a count comes from and to redo an earlier step's. */
import { sum } from "../../method/statistics";
import { splitWords } from "../../model/words";
import type { VisitedTrace } from "../counter";
import { keysOf } from "./sequences";

/** What a trace counts as besides its tokens, so that very short ones are bounded too. */
const OVERHEAD_TOKENS = 32;
/** Sorts after every fingerprint. */
export const NO_LIMIT = "z";

export interface KeptTrace extends Pick<VisitedTrace, "fingerprint" | "place" | "group" | "step" | "times" | "prompt"> {
  half: 0 | 1;
  batch: number;
  /** The count's age at the trace's own step. */
  age: number;
  tokens: number;
  /** The stretches of its text that were counted. Masked text is not kept. */
  parts: string[];
}

/** It has every counted trace whose fingerprint is below `limit`, which makes a random sample in any order of counting. */
export interface KeptText {
  traces: KeptTrace[];
  limit: string;
}

export const roomOf = ({ tokens }: KeptTrace): number => tokens + OVERHEAD_TOKENS;

export const visitsOf = (traces: readonly KeptTrace[]): number =>
  sum(traces.map(({ tokens, times }) => tokens * times));

export function textWithin(text: KeptText, capacity: number): KeptText {
  let room = 0;
  const first = text.traces
    .toSorted((a, b) => Number(a.fingerprint > b.fingerprint) - Number(a.fingerprint < b.fingerprint))
    .find((trace) => (room += roomOf(trace)) > capacity);
  const limit = first?.fingerprint ?? text.limit;
  return { traces: text.traces.filter(({ fingerprint }) => fingerprint < limit), limit };
}

/** A stretch begins and ends with a token, so by itself it splits as it did in its trace. */
export function piecesOf({ parts }: KeptTrace): string[][] {
  return parts.map((part) => splitWords(part).pieces);
}

export function keysOfKept({ parts }: KeptTrace): Float64Array {
  return keysOf(parts.flatMap((part) => splitWords(part).ids));
}
