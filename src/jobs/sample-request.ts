import type { WritesFile } from "../common/files";
import { COUNT, WHOLE_NUMBER, type Limit } from "../common/limits";
import type { DeviceOptions } from "../model/devices/options";
import type { ServerOptions } from "../model/servers/options";
import type { GrowingGroup } from "../features/trace/sampling";

export const SQL_MATCHES = ["rows", "set"] as const;

/** For prompts that are rewarded by running a query. */
export interface SqlOptions {
  /** The folder that holds `DB_ID/DB_ID.sqlite` for each prompt's `db_id`. */
  databases?: string | undefined;
  /** `set` ignores repeated rows and their order. */
  sqlMatch?: (typeof SQL_MATCHES)[number] | undefined;
  /** Seconds for each query. */
  sqlTimeout?: number | undefined;
}

export const SQL_DEFAULTS = { sqlMatch: "rows", sqlTimeout: 30 } as const;

export interface SampleRequest extends WritesFile, DeviceOptions, ServerOptions, SqlOptions {
  prompts: string;
  /** A folder or a hub name; with a server, a model of that server's. */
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

/** What `Reporter.preview` is given. */
export type SamplePreview = GrowingGroup;
