import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { prepareOutput, type WritesFile } from "../common/files";
import { counted } from "../common/text";
import { COUNT } from "../common/limits";
import { reportedRun, writeReport } from "../jobs/report";
import { verdictOf } from "../inspect/luck/verdict";
import { surveyOf } from "../inspect/survey";
import { tableAsCsv, WHOLE_TABLE } from "../inspect/table";
import type { SettingOverrides, Settings } from "../merci/settings";
import { known } from "../merci/statistics";
import { analyseGroup, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import { ADVANTAGE_MISMATCH } from "../runs/notes";
import { groupHolding, type Run } from "../runs/run";
import { withRun, type StoredRun } from "../runs/stored-run";
import { expandInputs } from "../traces/import";
import type { ReportedRun } from "../views/report-data";
import { numberWhere } from "./arguments";
import { findingsAsJson, traceAsJson, whyAsJson } from "./explain-json";
import { findingsAsText, groupAsText, summaryAsText, whyAsText } from "./explain-text";
import { writing } from "./run-job";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

interface ExplainFlags extends SettingOverrides {
  json?: boolean;
  csv?: boolean;
  findings?: boolean;
  verdict?: boolean;
  why?: boolean;
  trace?: number;
}

function refuseUnscored({ isRun, run }: StoredRun): void {
  if (isRun) return;
  throw new UserError(`${run.name} has traces but no inverse counts. Make a run of it with "merci-lens score" first.`);
}

function warnOfAdvantages(run: Run, settings: Settings, terminal: Terminal): void {
  const mismatched = run.groups.filter((group) => surveyOf(run, group, settings).advantageMismatch).length;
  if (mismatched > 0) terminal.warn(`${run.name}, ${counted(mismatched, "group")}: ${ADVANTAGE_MISMATCH}`);
}

/** In the order of the run; or only the one with this place, from 1. */
function* tracesOf(run: Run, settings: Settings, only?: number): Generator<[TraceAnalysis, GroupAnalysis]> {
  for (let index = (only ?? 1) - 1; index < (only ?? run.size); index++) {
    const group = analyseGroup(run.load(groupHolding(run, index)!), settings);
    yield [group.traces.find((trace) => trace.index === index)!, group];
  }
}

function* explanation(run: Run, settings: Settings, flags: ExplainFlags): Generator<string, void, void> {
  if (flags.csv) return yield tableAsCsv(run, { settings, saved: settings }, WHOLE_TABLE);
  if (flags.verdict) {
    const verdict = verdictOf(run, settings);
    return yield flags.json ? JSON.stringify(verdict) : verdict.sentences.join(" ");
  }
  if (flags.findings && flags.json) return yield* findingsAsJson(run, settings).map((one) => JSON.stringify(one));
  if ((flags.trace ?? 0) > run.size) {
    throw new UserError(`${run.name} has ${counted(run.size, "trace")}, so there is no trace ${flags.trace}.`);
  }
  const traces = tracesOf(run, settings, flags.trace);
  const why = flags.why || flags.trace !== undefined;
  if (flags.json) {
    for (const [trace, group] of traces)
      yield JSON.stringify({ ...traceAsJson(trace, group, run), ...(why && whyAsJson(trace, group)) });
    return;
  }
  yield* summaryAsText(run, settings);
  if (why) for (const [trace, group] of traces) yield* whyAsText(trace, group);
  else {
    for (const group of flags.findings ? [] : run.groups)
      yield* groupAsText(analyseGroup(run.load(group), settings), run);
    yield* findingsAsText(run, settings);
  }
}

export function addExplainCommands(program: Command, terminal: Terminal): void {
  const index = numberWhere(...COUNT);
  const explain = program
    .command("explain")
    .description("print each trace's bonus and advantages, and the run's findings")
    .argument("<RUN...>", "a run file (.merci.jsonl), or its shards, or a folder of them")
    .option("--json", "print a JSON line per trace, in the order of the run")
    .option("--why", "add each trace's derivation, kept spans, funnel and noise regions")
    .option("--trace <INDEX>", "as --why, for one trace, by its place in the run from 1", index)
    .addOption(new Option("--findings", "print only the findings").conflicts(["why", "trace"]))
    .addOption(
      new Option("--verdict", "print only how repeatable the winners are").conflicts([
        "why",
        "trace",
        "findings",
        "csv",
      ]),
    )
    .addOption(new Option("--csv", "print the table of traces as CSV").conflicts(["json", "why", "trace", "findings"]));
  withSettings(explain).action((paths: string[], flags: ExplainFlags) => {
    const settings = settingsOf(flags);
    return withRun(paths, {}, terminal.warn, async (run, stored) => {
      refuseUnscored(stored);
      warnOfAdvantages(run, settings, terminal);
      for (const line of explanation(run, settings, flags)) await print(line);
    });
  });

  const report = writing(program.command("report"), "FILE", "where to write the report (.html)")
    .description("write a run's views, or two runs and their comparison, as one HTML file that needs nothing else")
    .argument("<RUN>", "a run file (.merci.jsonl), or a folder of them")
    .argument("[OTHER]", "a run to compare it with; then neither needs to be scored");
  withSettings(report).action(
    async (first: string, second: string | undefined, flags: SettingOverrides & WritesFile) => {
      const settings = settingsOf(flags);
      const paths = known([first, second]);
      const runs: ReportedRun[] = [];
      for (const path of paths) {
        await withRun([path], {}, terminal.warn, (run, stored) => {
          if (second === undefined) refuseUnscored(stored);
          runs.push(reportedRun(stored));
          warnOfAdvantages(run, settings, terminal);
        });
      }
      prepareOutput(flags.out, expandInputs(paths, "runs"), flags.force ?? false);
      await writeReport(runs, { settings, saved: settings }, flags.out);
      await print(flags.out);
    },
  );
}
