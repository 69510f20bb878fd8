import type { Settings } from "../../method/settings";
import type { Remarks } from "../../rollouts/import";
import type { FileOptions } from "../../rollouts/files/file-import";
import type { Claim } from "../../rollouts/groups/group-names";
import type { RewardRuleState } from "../../rollouts/rewards/reward-rule";
import type { Shard } from "../selection";
import type { LineFacts } from "../line-facts";

// A scan sees one file alone, so its traces and groups are numbered within that file.

export interface ScanRequest {
  path: string;
  options: FileOptions;
  /** What the run's earlier files have settled about rewards that come in parts. */
  ruleState: RewardRuleState;
  /** `name` is a summariser's. */
  summaries: { name: string; settings: Settings } | null;
  /** For a piece of a file: the offset of the next piece. `options.start` is its own. */
  pieceEnd?: number;
  /** How many of the file's first lines have been sent already, by another scan. */
  linesSent?: number;
}

export interface ScannedGroup extends Claim {
  /** A fingerprint. Most prompts come up in many files, and their text is then read only once. */
  prompt: string;
}

/** A list for each thing that is known of a line, since lists of numbers are the quickest to send and to cache. */
export type LineColumns = { [Fact in keyof ScannedLine]: ScannedLine[Fact][] };

interface ScannedLine extends LineFacts {
  /** 1 if its offset is into its part's copies, and 0 if it is into the file. */
  isCopy: number;
  offset: number;
  length: number;
  /** The place of its group among the file's. */
  group: number;
  /** Its rollout's key and outcome. */
  key: number;
  outcome: number;
}

/** The lines and the groups that were met since the last part. */
export interface IndexPart {
  type: "index";
  format: string;
  lines: LineColumns;
  groups: ScannedGroup[];
  /** These two are by the line's place in the part. A fault says what is wrong with a measurement, and where. */
  shards: Record<number, Shard>;
  faults: Record<number, string>;
  /** The traces that cannot be read in place. They arrive as bytes, and are then put on disk. */
  copies?: Uint8Array | undefined;
  storedCopies?: { offset: number; cacheEntry: string | null };
}

export type ScannedSummary = [group: number, size: number, summary: unknown];

export interface ScanEnd {
  type: "end";
  /** Null if the rest of the file is unfinished, or has something wrong that an import will name. */
  remarks: Remarks | null;
  ruleState: RewardRuleState;
  /** Of a piece: whether its lines are read as they would be in the whole file. */
  standsAlone: boolean;
}

export type ScanMessage =
  /** Before the groups that have them. */
  | { type: "prompts"; keys: [fingerprint: string, key: string][] }
  | IndexPart
  | { type: "summaries"; summaries: ScannedSummary[] }
  | ScanEnd;
