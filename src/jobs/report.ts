import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../common/errors";
import { writeAtomically } from "../common/files";
import { labelsOf } from "../compare/labels";
import { rewardComponents } from "../inspect/survey";
import type { Lens } from "../inspect/changes";
import type { StoredRun } from "../runs/stored-run";
import type { Trace } from "../traces/trace";
import { REPORT_DATA_ID, type ReportData, type ReportedRun } from "../views/report-data";

const SHOWN_FIELDS = [
  ...["group", "step", "prompt", "messages", "response", "reward", "advantage", "answer", "correct"],
  ...["finish_reason", "tokens", "inverse_counts", "merci", "response_ids"],
];

/** A report is passed on, so it holds what its views show and none of the fields that only rode along. */
function trimmed(trace: Trace): Trace {
  const shown = Object.entries(trace).filter(([key]) => SHOWN_FIELDS.includes(key));
  return Object.fromEntries([...shown, ...rewardComponents(trace)]) as Trace;
}

/** A browser holds the whole of a report in memory, several times over. */
const MAX_MEGABYTES = 150;

export function reportedRun({ run, bytes }: StoredRun): ReportedRun {
  if (bytes > MAX_MEGABYTES * 1e6) {
    throw new UserError(
      `${run.name} holds ${Math.round(bytes / 1e6)} MB, and a report takes at most ${MAX_MEGABYTES}. Report on some of its files.`,
    );
  }
  const traces = run.groups.flatMap((group) => run.load(group).traces).sort((a, b) => a.index - b.index);
  return { name: run.name, source: run.source, traces: traces.map(({ trace }) => trimmed(trace)) };
}

function allowed(inline: string): string {
  return `'sha256-${createHash("sha256").update(inline).digest("base64")}'`;
}

/** One HTML file that needs nothing else, and whose policy lets it fetch nothing. */
export function writeReport(runs: ReportedRun[], lens: Lens, out: string): Promise<void> {
  // The bundles lie side by side.
  const [script, style] = ["report.js", "report.css"].map((name) => readFileSync(join(__dirname, name), "utf8")) as [
    string,
    string,
  ];
  const trial = lens.settings === lens.saved ? {} : lens.settings;
  // A report is passed on, and whole paths are no business of its readers.
  const labels = runs.length === 2 ? labelsOf([runs[0]!.source!, runs[1]!.source!]) : [];
  const data: ReportData = {
    runs: runs.map((run, side) => ({ ...run, source: labels[side] })),
    settings: lens.saved,
    trial,
  };
  // The toolkit tries out an empty style element.
  const policy = `default-src 'none'; script-src ${allowed(script)}; style-src ${allowed(style)} ${allowed("")}; base-uri 'none'; form-action 'none'`;
  return writeAtomically(out, [
    `<!doctype html>\n<html lang="en"><head><meta charset="utf-8">`,
    `<meta http-equiv="Content-Security-Policy" content="${policy}">`,
    `<meta name="viewport" content="width=device-width, initial-scale=1"><title>Merci Lens</title>`,
    `<style>${style}</style></head><body>`,
    `<script type="application/json" id="${REPORT_DATA_ID}">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>`,
    `<script>${script}</script></body></html>\n`,
  ]);
}
