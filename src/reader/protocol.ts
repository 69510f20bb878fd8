import type { Failure } from "../common/errors";
import type { Progress } from "../common/reporter";
import type { CompareOptions, Comparison } from "../compare/comparison";
import type { RunDigest } from "../compare/digest";
import type { SettingsInUse } from "../inspect/changes";
import type { RunVerdict } from "../wording/repeatability";
import type { Summary } from "../views/summary";
import type { TableQuery } from "../inspect/table";
import type { Settings } from "../merci/settings";
import type { Note } from "../notes/note";
import type { StepRange } from "../overview/overview";
import type { PhraseSample } from "../overview/phrase-sample";
import type { PhraseChanges, Response } from "../overview/phrases";
import type { PromptHistory } from "../overview/prompt-history";
import type { RunGroup } from "../runs/run";
import type { Trial } from "../traces/fields/advice";
import type { Paths } from "../traces/fields/trial";
import type { Suggestions } from "../traces/import";
import type { RecordShape } from "../traces/record-shape";
import type { LayoutOptions } from "../traces/formats/record-layout";
import type { OverviewPage, OverviewView } from "../views/overview-page";
import type { RunPage } from "../views/panel/run-pages";
import type { View } from "../views/panel/protocol";
import type { ReportedRun } from "../views/report-data";
import type { ScorePreview } from "../jobs/protocol";
import type { ReportChoice } from "../jobs/report";
import type { PackedGroups } from "./packed-groups";

export interface RunSource {
  paths: string[];
  layout: LayoutOptions;
  /** With these, the first pass also works out what the overview needs. */
  settings?: Settings | undefined;
}

/** What a run's reader can be asked. */
export interface Questions {
  /** Answered as soon as there is something to show. */
  open: { request: null; result: null };
  suggest: { request: null; result: Suggestions };
  /** Tries these fields on the first records, or without any, the fields that we would suggest. */
  trial: { request: Paths | null; result: Trial };
  shape: { request: null; result: RecordShape };
  group: { request: number; result: RunGroup };
  amend: { request: ScorePreview; result: null };
  summary: { request: { groups: number[]; inUse: SettingsInUse }; result: Summary };
  page: { request: { view: View; inUse: SettingsInUse; notes?: Note[] }; result: RunPage };
  verdict: { request: Settings; result: RunVerdict };
  csv: { request: { query: TableQuery; inUse: SettingsInUse; notes?: Note[] }; result: string[] };
  report: { request: Omit<ReportChoice, "chosen">; result: ReportedRun };
  tables: { request: { settings: Settings; folder: string }; result: null };
  /** Answered soon, with as much of the run as has been summed up. */
  overview: { request: { settings: Settings; view: OverviewView }; result: OverviewPage };
  /** Each with the step at which it begins, and the sentence of its likeliest cause. */
  failures: { request: Settings; result: { lastStep: number; failures: { step: number; sentence: string }[] } };
  history: { request: { settings: Settings; prompt: number }; result: PromptHistory | null };
  changes: { request: { settings: Settings; ranges: [StepRange, StepRange] }; result: PhraseChanges };
  /** Of the second run of a comparison, for the first to find the changed phrases with. */
  responses: { request: PhraseSample; result: Response[][] };
  phrases: { request: { sample: PhraseSample; second: Response[][] }; result: PhraseChanges };
  digest: { request: Settings; result: RunDigest };
  /** With this run as the first. */
  compare: { request: CompareOptions & { settings: Settings; second: RunDigest }; result: Comparison };
}

export type Question = keyof Questions;

export interface ToReader<Name extends Question = Question> {
  id: number;
  question: Name;
  request: Questions[Name]["request"];
  /** A later question on the same topic ends the work on this one. */
  topic: string | undefined;
}

export type FromReader =
  | { type: "outline"; changed: PackedGroups; isBeingRead: boolean; bytes: number }
  | { type: "warnings"; messages: string[] }
  /** The files are no longer those that were read, or more of them cannot be read. */
  | { type: "stopped"; failure: Failure; isStale: boolean }
  | { type: "progress"; id: number; progress: Progress }
  | { type: "answer"; id: number; result: unknown }
  | { type: "superseded"; id: number }
  | { type: "failed"; id: number; failure: Failure };
