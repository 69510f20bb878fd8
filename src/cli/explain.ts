import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { prepareOutput } from "../common/files";
import { counted } from "../common/text";
import { COUNT } from "../common/limits";
import { writeReport } from "../engine/report";
import { tableAsCsv, WHOLE_TABLE } from "../inspect/table";
import type { SettingOverrides, Settings } from "../merci/settings";
import { analyseRun } from "../runs/analysis";
import { ADVANTAGE_MISMATCH } from "../runs/notes";
import { readRun } from "../runs/read";
import type { Run } from "../runs/run";
import { numberWhere } from "./arguments";
import { findingsAsJson, traceAsJson, whyAsJson } from "./explain-json";
import { findingsAsText, groupAsText, summaryAsText, whyAsText } from "./explain-text";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

interface ExplainFlags extends SettingOverrides {
  json?: boolean;
  csv?: boolean;
  findings?: boolean;
  why?: boolean;
  trace?: number;
}

async function openScoredRun(path: string, settings: Settings, terminal: Terminal): Promise<Run> {
  const run = await readRun(path, terminal.warn);
  if (run.traces.every(({ trace }) => trace.inverse_counts === undefined)) {
    throw new UserError(`${path} has traces but no inverse counts. Make a run of it with "merci-lens score" first.`);
  }
  const mismatched = analyseRun(run, settings).filter((group) => group.advantageMismatch).length;
  if (mismatched > 0) terminal.warn(`${path}, ${counted(mismatched, "group")}: ${ADVANTAGE_MISMATCH}`);
  return run;
}

function* explanation(run: Run, settings: Settings, flags: ExplainFlags): Generator<string, void, void> {
  if (flags.csv) return yield tableAsCsv(run, { settings, saved: settings }, WHOLE_TABLE);
  if (flags.findings && flags.json) return yield* findingsAsJson(run, settings).map((one) => JSON.stringify(one));
  const groups = analyseRun(run, settings);
  const traces = groups
    .flatMap((group) => group.traces.map((trace) => ({ trace, group })))
    .filter(({ trace }) => flags.trace === undefined || trace.index + 1 === flags.trace)
    .sort((a, b) => a.trace.index - b.trace.index);
  if (traces.length === 0)
    throw new UserError(`${run.path} has ${counted(run.traces.length, "trace")}, so there is no trace ${flags.trace}.`);
  const why = flags.why || flags.trace !== undefined;
  if (flags.json) {
    for (const { trace, group } of traces)
      yield JSON.stringify({ ...traceAsJson(trace, group, run), ...(why && whyAsJson(trace, group)) });
    return;
  }
  yield* summaryAsText(run, groups, settings);
  if (why) for (const { trace, group } of traces) yield* whyAsText(trace, group);
  else {
    if (!flags.findings) for (const group of groups) yield* groupAsText(group, run.usualGroupSize);
    yield* findingsAsText(run, settings);
  }
}

export function addExplainCommands(program: Command, terminal: Terminal): void {
  const index = numberWhere(...COUNT);
  const explain = program
    .command("explain")
    .description("print each trace's bonus and advantages, and the run's findings")
    .argument("<RUN>", "a run file (.merci.jsonl)")
    .option("--json", "print a JSON line per trace, in the order of the run")
    .option("--why", "add each trace's derivation, kept spans, funnel and noise regions")
    .option("--trace <INDEX>", "as --why, for one trace, by its place in the run from 1", index)
    .addOption(new Option("--findings", "print only the findings").conflicts(["why", "trace"]))
    .addOption(new Option("--csv", "print the table of traces as CSV").conflicts(["json", "why", "trace", "findings"]));
  withSettings(explain).action(async (path: string, flags: ExplainFlags) => {
    const settings = settingsOf(flags);
    for (const line of explanation(await openScoredRun(path, settings, terminal), settings, flags)) await print(line);
  });

  const report = program
    .command("report")
    .description("write a run's views as one HTML file that needs nothing else")
    .argument("<RUN>", "a run file (.merci.jsonl)")
    .requiredOption("--out <FILE>", "where to write the report (.html)")
    .option("--force", "replace the output if it exists");
  withSettings(report).action(async (path: string, flags: SettingOverrides & { out: string; force?: boolean }) => {
    const settings = settingsOf(flags);
    const run = await openScoredRun(path, settings, terminal);
    prepareOutput(flags.out, [path], flags.force ?? false);
    await writeReport(run, settings, flags.out);
    await print(flags.out);
  });
}
