import type { Comparison } from "../compare/comparison";
import type { Both } from "../compare/pairing";
import type { Audit } from "../inspect/audit/report";
import type { ExportChart } from "./panel/protocol";

// All text here may be the user's, and is only ever shown as text.

/** A page that stands by itself, apart from any one trace. */
export type BoardModel =
  | { kind: "message"; text: string }
  | { kind: "audit"; audit: Audit }
  | { kind: "comparison"; comparison: Comparison; settings: string };

export type FromBoard =
  | { type: "ready" }
  | { type: "openPair"; traces: Both<number> }
  /** `side` is the run whose point was chosen. The comparison narrows to a step that both runs have, or to null for all. */
  | { type: "openStep"; step: number | null; side?: 0 | 1; narrows: boolean }
  | { type: "swap" }
  | { type: "rescore" }
  | { type: "export" }
  | ExportChart;
