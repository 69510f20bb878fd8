import type { HeadChoice } from "../cfn/identity";
import type { WritesFile } from "../common/files";
import type { Progress } from "../common/reporter";
import type { LayoutOptions } from "../traces/layout";
import type { Trace } from "../traces/trace";
import type { RunningOptions } from "./backbone";
import type { SampleRequest, SampleResult } from "./sample-request";

interface ReadsTraces {
  inputs: string[];
  layout?: LayoutOptions;
}

export interface Instruments extends HeadChoice, RunningOptions {
  /** Left out, the head's own backbone. */
  model?: string;
}

export interface ScoreRequest extends Instruments, ReadsTraces, WritesFile {
  policy?: string;
}

export interface RescoreRequest extends Instruments {
  trace: Trace;
}

export interface FitRequest extends RunningOptions, ReadsTraces, WritesFile {
  model: string;
  seed: number;
  features?: number;
}

export interface Jobs {
  score: { request: ScoreRequest; result: { traces: number; unscored: number; tokens: number } };
  /** `computed` is how many of the response's tokens the model had to read. */
  rescore: { request: RescoreRequest; result: { line: Trace; computed: number } };
  fit: { request: FitRequest; result: { traces: number; visits: number } };
  sample: { request: SampleRequest; result: SampleResult };
}

export type JobName = keyof Jobs;
/** The jobs that write a file. */
export type BatchJobName = Exclude<JobName, "rescore">;

export type ToWorker = { [Name in JobName]: { job: Name; request: Jobs[Name]["request"]; previews: boolean } }[JobName];

export type FromWorker =
  | { type: "progress"; progress: Progress }
  | { type: "preview"; data: unknown }
  | { type: "warning"; message: string }
  | { type: "done"; result: Jobs[JobName]["result"] }
  | { type: "refused"; message: string; kind: string | undefined }
  | { type: "crashed"; stack: string };
