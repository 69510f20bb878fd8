import type { HeadChoice } from "../cfn/identity";
import type { Progress } from "../common/reporter";
import type { LayoutOptions } from "../traces/layout";
import type { Trace } from "../traces/trace";

interface WritesFile {
  out: string;
  /** Replace `out` if it exists. */
  force?: boolean;
}

interface ReadsTraces {
  inputs: string[];
  layout?: LayoutOptions;
}

export interface Instruments extends HeadChoice {
  /** Left out, the head's own backbone. */
  model?: string;
}

export interface ScoreRequest extends Instruments, ReadsTraces, WritesFile {
  policy?: string;
}

export interface RescoreRequest extends Instruments {
  trace: Trace;
}

export interface FitRequest extends ReadsTraces, WritesFile {
  model: string;
  seed: number;
  features?: number;
}

export interface SampleRequest extends WritesFile {
  prompts: string;
  policy: string;
  groupSize: number;
  seed: number;
  temperature: number;
  topP: number;
  maxTokens: number;
  /** Tokens that end an answer, besides the checkpoint's own. */
  stop?: string[];
}

export const SAMPLING_DEFAULTS = { groupSize: 8, seed: 0, temperature: 1, topP: 1, maxTokens: 512 };

type Limit = [accepts: (value: number) => boolean, expected: string];
export const COUNT: Limit = [(value) => Number.isInteger(value) && value >= 1, "a whole number, 1 or more"];

export const SAMPLING_LIMITS: Record<keyof typeof SAMPLING_DEFAULTS, Limit> = {
  groupSize: COUNT,
  seed: [Number.isSafeInteger, "a whole number"],
  temperature: [(value) => value >= 0, "0 or more"],
  topP: [(value) => value > 0 && value <= 1, "above 0 and at most 1"],
  maxTokens: COUNT,
};

export interface Jobs {
  score: { request: ScoreRequest; result: { traces: number; unscored: number; tokens: number } };
  /** `computed` is how many of the response's tokens the model had to read. */
  rescore: { request: RescoreRequest; result: { line: Trace; computed: number } };
  fit: { request: FitRequest; result: { traces: number; visits: number } };
  sample: { request: SampleRequest; result: { traces: number; tokens: number; right: number | null } };
}

export type JobName = keyof Jobs;
/** The jobs that write a file. */
export type BatchJobName = Exclude<JobName, "rescore">;

export type ToWorker = { [Name in JobName]: { job: Name; request: Jobs[Name]["request"] } }[JobName];

export type FromWorker =
  | { type: "progress"; progress: Progress }
  | { type: "warning"; message: string }
  | { type: "done"; result: Jobs[JobName]["result"] }
  | { type: "refused"; message: string; kind: string | undefined }
  | { type: "crashed"; stack: string };
