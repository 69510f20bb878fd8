import type { Comparison } from "../compare/comparison";
import type { SavedTrial } from "../farming/trials";
import type { SettingOverrides } from "../../method/settings";
import type { Note } from "../notes/note";
import type { SummarisedGroup } from "../overview/group-summary";
import type { PhraseChanges } from "../phrases/phrases";
import type { Plan } from "../plan/plan";
import type { RightRule } from "../../runs/outcome/right-rule";
import type { Run } from "../../runs/run";
import type { Trace } from "../../rollouts/trace";

export const REPORT_DATA_ID = "report-data";

export interface ReportedRun {
  name: string;
  /** Only as much of its path as tells it from the other run. */
  source?: string | undefined;
  traces: Trace[];
  notes: Note[];
  /** Decided on the whole run, of which the report may have only a part. */
  rightRule: RightRule;
  /** The user chose these traces, and the report knows nothing of the run's others. */
  isPart?: boolean | undefined;
  /** Of the farming test, on the groups that the report has. */
  trials?: SavedTrial[] | undefined;
  /** Where the run is too large for the report to have all of its traces. */
  whole?: WholeRun | undefined;
}

/** What the pages about a run need, when its traces are not all at hand. */
export interface WholeRun {
  /** The place in the run of each trace that the report has. */
  places: number[];
  prompts: Run["prompts"];
  groups: readonly SummarisedGroup[];
  changes: PhraseChanges | null;
  plan: Plan;
}

export interface ComparedRuns {
  comparison: Comparison;
  changes: PhraseChanges | null;
}

/** What a report carries. It works the rest out in the browser, so its what-if controls are live. */
export interface ReportData {
  /** One, or two to compare. */
  runs: ReportedRun[];
  settings: SettingOverrides;
  /** The what-if that was on in the editor. */
  trial?: SettingOverrides;
  /** Where the report lacks the traces to compare the runs itself. */
  compared?: ComparedRuns | undefined;
}
