import type { Content } from "../common/files";
import type { Condenser, Visit } from "./counter";
import type { FitRecord, Head } from "./head";

/** The count as one step of a run met it. */
export interface Stage {
  /** What the run records as its head's fingerprint. */
  fingerprint: string;
  /** The step's own visits are in the count, and each trace is left out of its own. */
  leavesOut: boolean;
}

/** A count that visits are being added to. */
export interface Tally {
  /** How many it has counted. */
  readonly visits: number;
  readonly condenser: Condenser;
  /** Says which steps' visits come next; null for traces that have no step. */
  beginSteps(steps: readonly (number | null)[]): void;
  add(visit: Visit): Promise<void>;
  /** The head as it stands. Later visits do not change it. */
  head(record: Omit<FitRecord, "visitWeight">, stage?: Stage): Promise<Head>;
  /** The head's file. */
  finish(record: Omit<FitRecord, "visitWeight">): Content;
  /** All that `Recipe.resume` needs. The file's metadata has `owner` as `of`. */
  progress(owner: string, record: Omit<FitRecord, "visitWeight">): Promise<Content>;
  release(): Promise<void>;
}
