import type { Shaping } from "../merci/shaping";

/** All text here is the user's, and is only ever shown as text. */
export interface PanelTrace {
  /** Its place in the run. */
  index: number;
  number: number;
  reward: number | null;
  right: boolean | null;
  bonus: number | null;
  exploration: number | null;
  advantage: number | null;
  shaping: Shaping | null;
  tooltip: string;
}

export interface PanelGroup {
  run: string;
  index: number;
  groupCount: number;
  /** The groups around this one, to choose from. */
  neighbours: { index: number; label: string }[];
  question: string;
  notes: string[];
  provenance: string[];
  bonusSpread: { mean: number; sigma: number } | null;
  gamma: number;
  alpha: number;
  traces: PanelTrace[];
}

/** Which trace of which run is shown. The panel keeps this over a window reload. */
export interface TraceAddress {
  run: string;
  trace: number;
}

export type ToPanel = { type: "group"; group: PanelGroup; selected: number } | { type: "empty" };

export type FromPanel =
  | { type: "ready" }
  | { type: "openTrace"; trace: number }
  | { type: "openGroup"; group: number }
  | { type: "openSettings" };
