import type { View } from "../views";
import type { Stored } from "./store";

/** The visits of one fit, or of one step of a scoring. */
export interface Batch {
  /** Of the batches before it and of its own traces, so that heads with a common past can be merged. */
  id: string;
  visits: number;
  traces: number;
}

/** The count as one step of a run met it. */
export interface StoredStage {
  fingerprint: string;
  leavesOut: boolean;
  /** What `Count` had at the time. */
  batches: number;
  step: number | null;
  thinnings: number;
}

/** All that a kernel head is. */
export interface Count {
  views: View[];
  resolution: number;
  capacity: number;
  /** In steps; null where visits never fade. */
  halfLife: number | null;
  seed: number;
  stored: Stored;
  /** Whether the text of its visits is stored. */
  hasText: boolean;
  batches: Batch[];
  /** The latest that it has counted. */
  step: number | null;
  /** How often it was brought down to its capacity. */
  thinnings: number;
  stages: StoredStage[];
}

/** What is left of a visit at step `from` by step `to`. */
export function fading({ halfLife }: Pick<Count, "halfLife">, from: number | null, to: number | null): number {
  return halfLife === null || from === null || to === null ? 1 : 2 ** ((from - to) / halfLife);
}

export function visitsIn({ batches }: Pick<Count, "batches">): number {
  return batches.reduce((total, { visits }) => total + visits, 0);
}
