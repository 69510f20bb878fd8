import type { Settings } from "../../merci/settings";
import type { Remarks } from "../../traces/import";
import type { LayoutOptions } from "../../traces/formats/record-layout";
import type { GroupOutline } from "../run";
import type { Shard } from "../selection";

// A scan sees one file alone, so its traces and groups are numbered within that file.

export interface ScanRequest {
  path: string;
  layout: LayoutOptions;
  /** The name of a summariser. */
  wanted: { name: string; settings: Settings } | null;
}

export interface ScannedGroup extends Pick<GroupOutline, "index" | "step" | "scored" | "rewards"> {
  /** Before any clash with another group's. */
  name: string;
  /** A fingerprint. Most prompts come up in many files, and their text is then read only once. */
  prompt: string;
  members: number[];
}

/** The traces that were met since the last part, and the groups that they are in, as those now stand. */
export interface IndexPart {
  format: string;
  offsets: number[];
  lengths: number[];
  groups: ScannedGroup[];
  isRun: boolean;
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
