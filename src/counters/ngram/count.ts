import type { Stage } from "../tally";
import type { KeptText } from "./kept-text";
import type { Table } from "./table";

/** The count as one step of a run met it. */
export interface StoredStage extends Stage, Pick<Count, "batches" | "visits" | "age"> {}

/** A trace of the first batch, which may have to be left out of its own count. `group` is a fingerprint. */
export type Member = [fingerprint: string, group: string, half: 0 | 1, times: number];

/** All that an ngram head is. */
export interface Count {
  table: Table;
  /** Null for a head that was saved without text. */
  text: KeptText | null;
  members: Member[];
  capacity: number;
  /** In steps; null where visits never fade. */
  halfLife: number | null;
  /** How many half-lives have passed. */
  age: number;
  seed: number;
  /** The latest that it has counted. */
  step: number | null;
  /** How many fits or steps have added to it. */
  batches: number;
  visits: number;
  stages: StoredStage[];
}

/** How many of a trace's copies are in each half. They take turns, starting with the trace's own `half`. */
export function copiesInHalves(half: 0 | 1, times: number): [number, number] {
  const [own, other] = [Math.ceil(times / 2), Math.floor(times / 2)];
  return half === 0 ? [own, other] : [other, own];
}
