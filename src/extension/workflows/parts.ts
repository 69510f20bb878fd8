import type { Choices } from "../choices";
import type { JobRunner } from "../job-runner";
import type { LayoutChoices } from "../layout-choices";
import type { Messages } from "../messages";
import type { Navigator } from "../navigator";
import type { OpenRuns } from "../open-runs";
import type { Boards } from "../panels/board";
import type { Drafts } from "../trace/drafts";
import type { Sheets } from "../trace/sheets";
import type { ModelSetup } from "./model-setup";

/** What workflows use. A workflow is the questions that lead up to a job, and what follows it. */
export interface WorkflowParts {
  boards: Boards;
  choices: Choices;
  drafts: Drafts;
  modelSetup: ModelSetup;
  jobs: JobRunner;
  layoutChoices: LayoutChoices;
  messages: Messages;
  navigator: Navigator;
  runs: OpenRuns;
  sheets: Sheets;
}
