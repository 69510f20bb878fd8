import type { Comparison } from "../compare/comparison";
import type { Both } from "../compare/pairing";
import type { Audit } from "../inspect/audit/report";
import type { PhraseChanges } from "../overview/phrases";
import type { PromptHistory } from "../overview/prompt-history";
import type { OverviewPage, OverviewView } from "./overview-page";
import type { ExportChart } from "./panel/protocol";
import type { Place } from "./place";

// All text here may be the user's, and is only ever shown as text.

/** A page that stands by itself, apart from any one trace. */
export type BoardModel =
  | { kind: "message"; text: string }
  | { kind: "audit"; audit: Audit }
  | { kind: "comparison"; comparison: Comparison; changes: PhraseChanges | null; settings: string; isFixed?: boolean }
  | OverviewModel;

/** `changes` is null while it is being worked out. `isFixed` is for a report that lacks the text to work them out anew. */
export type OverviewModel =
  | {
      kind: "overview";
      page: OverviewPage;
      view: OverviewView;
      changes: PhraseChanges | null;
      settings: string;
      isFixed?: boolean;
    }
  | { kind: "prompt"; history: PromptHistory };

export type FromBoard =
  | { type: "ready" }
  | { type: "openPair"; traces: Both<number> }
  /** `side` is the run whose point was chosen. The comparison narrows to a step that both runs have, or to null for all. */
  | { type: "openStep"; step: number | null; side?: 0 | 1; narrows: boolean }
  | { type: "openTrace"; trace: number; side?: 0 | 1; place?: Place }
  | { type: "view"; change: Partial<OverviewView> }
  | { type: "exportTables" }
  | { type: "swap" }
  | { type: "copyMarkdown" }
  | { type: "rescore" }
  | { type: "export" }
  | ExportChart;
