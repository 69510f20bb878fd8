import type { SettingOverrides } from "../merci/settings";
import type { Trace } from "../traces/trace";

export const REPORT_DATA_ID = "report-data";

/** What a report carries. It works the rest out in the browser, so its what-if controls are live. */
export interface ReportData {
  name: string;
  traces: Trace[];
  settings: SettingOverrides;
}
