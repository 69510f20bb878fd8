import type { HeadChoice, NetworkShape } from "../counters/head";
import type { RecipeChoice } from "../counters/registry";
import type { TokenRange } from "../method/filters";
import type { WritesFile } from "../common/files";
import type { Both } from "../features/compare/pairing";
import type { AuditResult } from "../features/audit/report";
import type { Settings } from "../method/settings";
import type { DeviceOptions } from "../model/devices/options";
import type { Selection } from "../runs/selection";
import type { LayoutOptions } from "../rollouts/formats/record-layout";
import type { Trace } from "../rollouts/trace";
import type { TokenDifference } from "../features/trace/difference";
import type { SeenBefore } from "../features/trace/seen-before";
import type { RunningOptions } from "./backbone";
import type { MaskOptions } from "./masks";
import type { SampleRequest, SampleResult, SqlOptions } from "./sample-request";

export interface ReadsTraces {
  inputs: string[];
  layout?: LayoutOptions;
}

export interface ScorerChoice extends HeadChoice, RunningOptions {
  /** Left out, the head's own backbone. */
  model?: string;
}

export interface ScoreRequest
  extends Partial<ScorerChoice>, RecipeChoice, MaskOptions, ReadsTraces, Selection, WritesFile {
  policy?: string;
  /** Count each step's visits after scoring it, as is done anyway where there is no head. */
  online?: boolean;
  /** Of a new count. */
  seed?: number;
}

/** What `score` previews: one group's lines, by the group's key. */
export interface ScorePreview {
  group: string;
  lines: Trace[];
}

/** What may change while a job runs. */
export interface Steering {
  /** The key of the group to score next. */
  first?: string;
}

export interface RescoreRequest extends ScorerChoice {
  trace: Trace;
  /** The trace that this is an edit of. A count that leaves each trace out of its own then leaves that one out. */
  editOf?: Trace | undefined;
}

export interface FitRequest extends RunningOptions, RecipeChoice, MaskOptions, ReadsTraces, Selection, WritesFile {
  model?: string;
  /** A head to add the visits to. It brings its own seed and size. */
  from?: string;
  seed?: number;
  /** Keep only what scoring needs. */
  alone?: boolean;
}

export type GradeRequest = ReadsTraces & SqlOptions & WritesFile;

export interface MergeRequest extends WritesFile {
  heads: string[];
  capacity?: number;
}

export interface AuditRequest extends ScorerChoice, MaskOptions, ReadsTraces {
  /** Files of traces that the head has not seen. */
  unseen?: string[];
  /** Left out, they are read as the inputs are. */
  unseenLayout?: LayoutOptions;
  policy?: string;
  /** How many seen tokens to sample. */
  tokens?: number;
  seed?: number;
  settings?: Settings;
}

export const AUDIT_TOKENS = 16_000;

/** The inputs are a scored run. Left out, its head is looked for beside it. */
export interface FarmRequest extends Partial<ScorerChoice>, ReadsTraces, Selection {
  settings?: Settings;
}

export const HEAD_NOT_FOUND = "head-not-found";

export interface SeenBeforeRequest extends RescoreRequest {
  tokens: TokenRange;
}

export const FIT_ON = ["base", "both"] as const;

/** The kind of the error for a folder that holds a comparison of other inputs. */
export const OTHER_COMPARISON = "other-comparison";

/** `out` is a folder. */
export interface ScoreTogetherRequest extends DeviceOptions, NetworkShape, MaskOptions, WritesFile {
  source: { runs: Both<ReadsTraces> } | { policies: Both<string>; sampling: Omit<SampleRequest, "policy" | "out"> };
  model?: string | undefined;
  /** Left out, one is fitted. */
  head?: string | undefined;
  /** The backbone's own answers, or equal held-out shares of both sides'. */
  fitOn?: (typeof FIT_ON)[number] | undefined;
}

export interface DifferenceRequest extends DeviceOptions {
  trace: Trace;
  between: { policies: Both<string> } | { heads: Both<HeadChoice> };
  /** The backbone of both heads. Left out, each one's own. */
  model?: string | undefined;
}

export interface CheckRequest extends DeviceOptions {
  model: string;
  /** A served backbone needs no weights here, and a policy cannot be an ONNX export. */
  use: "backbone" | "served" | "policy";
}

export interface Jobs {
  checkCheckpoint: { request: CheckRequest; result: null };
  scoreTogether: { request: ScoreTogetherRequest; result: { runs: Both<string> } };
  difference: { request: DifferenceRequest; result: TokenDifference };
  audit: { request: AuditRequest; result: AuditResult };
  farm: { request: FarmRequest; result: { traces: number } };
  seenBefore: { request: SeenBeforeRequest; result: SeenBefore };
  score: { request: ScoreRequest; result: { traces: number; unscored: number; tokens: number } };
  /** `computed` is how many of the response's tokens the model had to read. */
  rescore: { request: RescoreRequest; result: { line: Trace; computed: number } };
  fit: { request: FitRequest; result: { traces: number; visits: number } };
  grade: { request: GradeRequest; result: { traces: number; graded: number; right: number } };
  /** `shared` is how many traces were added to several of the heads after their common start. */
  merge: { request: MergeRequest; result: { heads: number; visits: number; shared: number } };
  sample: { request: SampleRequest; result: SampleResult };
}

export type JobName = keyof Jobs;
/** The jobs that run behind a progress bar. The others keep their head and states from one request to the next. */
export type BatchJobName = Exclude<JobName, "rescore" | "seenBefore" | "checkCheckpoint">;
