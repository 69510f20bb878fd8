import type { Choices } from "../choices";
import type { JobRunner } from "../job-runner";
import type { LayoutChoices } from "../layout-choices";
import type { Messages } from "../messages";
import type { Navigator } from "../navigator";
import type { OpenRuns } from "../open-runs";
import type { AuditBoard } from "../panels/audit";
import type { ComparisonBoard } from "../panels/comparison";
import type { Drafts } from "../trace/drafts";
import type { Sheets } from "../trace/sheets";
import type { ModelSetup } from "./model-setup";

/** What workflows use. A workflow is the questions that lead up to a job, and what follows it. */
export interface WorkflowParts {
  auditBoard: AuditBoard;
  choices: Choices;
  comparisonBoard: ComparisonBoard;
  drafts: Drafts;
  modelSetup: ModelSetup;
  jobs: JobRunner;
  layoutChoices: LayoutChoices;
  messages: Messages;
  navigator: Navigator;
  runs: OpenRuns;
  sheets: Sheets;
}
