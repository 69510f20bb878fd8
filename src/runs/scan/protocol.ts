import type { Settings } from "../../merci/settings";
import type { Remarks } from "../../traces/import";
import type { FileOptions } from "../../traces/files/file-import";
import type { Claim } from "../../traces/groups/group-names";
import type { Shard } from "../selection";
import type { LineFacts } from "../line-facts";

// A scan sees one file alone, so its traces and groups are numbered within that file.

export interface ScanRequest {
  path: string;
  options: FileOptions;
  /** The name of a summariser. */
  wanted: { name: string; settings: Settings } | null;
}

export interface ScannedGroup extends Claim {
  index: number;
  /** A fingerprint. Most prompts come up in many files, and their text is then read only once. */
  prompt: string;
}

/** A list for each thing that is known of a line, since lists of numbers are the quickest to send and to cache. */
export type LineColumns = { [Fact in keyof ScannedLine]: ScannedLine[Fact][] };

interface ScannedLine extends LineFacts {
  offset: number;
  length: number;
  /** The `index` of its group. */
  group: number;
  /** Its rollout's key. */
  key: number;
}

/** The lines and the groups that were met since the last part. */
export interface IndexPart {
  format: string;
  lines: LineColumns;
  groups: ScannedGroup[];
  shards: Shard[];
  /** What is wrong with each damaged measurement, and where. */
  faults: string[];
}

export type ScannedSummary = [group: number, size: number, summary: unknown];

export type ScanMessage =
  /** Before the groups that have them. */
  | { type: "prompts"; keys: [fingerprint: string, key: string][] }
  | { type: "index"; part: IndexPart }
  | { type: "summaries"; summaries: ScannedSummary[] }
  /** With no remarks, the rest of the file cannot be read in place, or has something wrong that an import will name. */
  | { type: "end"; remarks: Remarks | null };
