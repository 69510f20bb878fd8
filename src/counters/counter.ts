/** What jobs know of a counter. Each recipe's folder has its own way to do these things. */
import type { TokenRange } from "../method/filters";
import type { States } from "../model/state-source";
import type { Tensor } from "../model/tensor/tensor";

/** The states of one trace's counted tokens. */
export interface CountedStates extends States {
  /** From `Condenser.expand`, in the place of the backbone's own. */
  condensed?: Tensor[];
}

export interface Counts {
  u: number[];
  /** From a counter with two halves of visits or coins: the share of each token's count that is from the first. */
  firstHalf?: number[];
}

export interface TraceText {
  fingerprint: string;
  prompt: string;
  promptIds: number[];
  ids: number[];
  pieces: string[];
  counted: boolean[];
}

export interface VisitedTrace extends TraceText {
  /** "file.jsonl, line 3" */
  place: string;
  group: string;
  step?: number | undefined;
  times: number;
}

/** One trace's visits, `times` over. */
export interface Visit {
  trace: VisitedTrace;
  /** The prompt without its chat template. */
  question: string;
  /** Its place in its group. */
  turn: number;
  states: CountedStates;
}

/** The stored visits of one trace, as they add to a count. */
export interface Source extends Pick<VisitedTrace, "fingerprint" | "place" | "group" | "step" | "times" | "prompt"> {
  /** How many visits they count as. */
  counts: number;
  /** The text that is kept around the visit that counts most, which is at `token`. */
  pieces: string[];
  token: number;
  /** That visit's cosine with the state that it is nearest to. A count of wording has none. */
  similarity?: number;
}

export const SOURCES_LISTED = 8;

export interface Sources {
  /** The mean over the tokens that were asked about. */
  count: number;
  /** The largest few, in order. */
  sources: Source[];
  /** The share of all visits that is stored. */
  share: number;
  /** False where the count is made afresh from a sample, and is not the head's own. */
  isOwnCount: boolean;
  /** For a count of wording only. `lost` is the most by which forgetting can have lowered it. */
  wording?: { lost: number };
}

export interface CountOptions {
  /** The trace's fingerprint, by which a counter that leaves each trace out of its own count knows it. */
  fingerprint: string;
  /** The tokens before this one are only context. */
  from?: number;
}

export interface SourceFinder {
  /** Where the count of each of these stretches of counted tokens comes from. */
  sources(states: CountedStates, ranges: readonly TokenRange[], fingerprint: string): Promise<Sources[]>;
  release(): Promise<void>;
}

/** A head, loaded. */
export interface Counter extends Partial<Pick<SourceFinder, "sources">> {
  measure(states: CountedStates, options: CountOptions): Promise<Counts>;
  release(): Promise<void>;
}

/** Makes a trace's states small enough to set aside, so that it can be counted and scored in one pass of the backbone. */
export interface Condenser {
  /** Of all that the condensed states depend on, besides the states. */
  fingerprint: string;
  condense(states: States): Promise<string>;
  expand(condensed: string): CountedStates;
}
