import type { SettingOverrides } from "../merci/settings";
import type { Trace } from "../traces/trace";

export const REPORT_DATA_ID = "report-data";

export interface ReportedRun {
  name: string;
  /** Only as much of its path as tells it from the other run. */
  source?: string | undefined;
  traces: Trace[];
}

/** What a report carries. It works the rest out in the browser, so its what-if controls are live. */
export interface ReportData {
  /** One, or two to compare. */
  runs: ReportedRun[];
  settings: SettingOverrides;
  /** The what-if that was on in the editor. */
  trial?: SettingOverrides;
}
