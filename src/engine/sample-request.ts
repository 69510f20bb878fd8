import type { WritesFile } from "../common/files";
import { COUNT, WHOLE_NUMBER, type Limit } from "../common/limits";
import type { DeviceOptions } from "../model/devices/options";

export interface SampleRequest extends WritesFile, DeviceOptions {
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

export const SAMPLING_LIMITS: Record<keyof typeof SAMPLING_DEFAULTS, Limit> = {
  groupSize: COUNT,
  seed: WHOLE_NUMBER,
  temperature: [(value) => value >= 0, "0 or more"],
  topP: [(value) => value > 0 && value <= 1, "above 0 and at most 1"],
  maxTokens: COUNT,
};

export interface SampleResult {
  traces: number;
  tokens: number;
  right: number | null;
}
