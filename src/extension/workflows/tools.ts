import type { Choices } from "../choices";
import type { JobRunner } from "../job-runner";
import type { Layouts } from "../layouts";
import type { Messages } from "../messages";
import type { Navigator } from "../navigator";
import type { OpenRuns } from "../open-runs";
import type { AuditBoard } from "../panels/audit";
import type { ComparisonBoard } from "../panels/comparison";
import type { Drafts } from "../trace/drafts";
import type { Sheets } from "../trace/sheets";
import type { Equipment } from "./equipment";

/** What workflows use. A workflow is the questions that lead up to a job, and what follows it. */
export interface Tools {
  auditBoard: AuditBoard;
  choices: Choices;
  comparisonBoard: ComparisonBoard;
  drafts: Drafts;
  equipment: Equipment;
  jobs: JobRunner;
  layouts: Layouts;
  messages: Messages;
  navigator: Navigator;
  runs: OpenRuns;
  sheets: Sheets;
}
