import type { Command } from "commander";
import { existsSync } from "node:fs";
import { UserError } from "../common/errors";
import { isFolder, prepareOutput, type WritesFile } from "../common/files";
import { counted } from "../common/text";
import { both } from "../compare/pairing";
import { surveyOf, surveys } from "../inspect/survey";
import { tablePaths, writeTables } from "../jobs/parquet-tables";
import { reportedRun, tracesPointedTo, writeReport } from "../jobs/report";
import type { SettingOverrides } from "../merci/settings";
import { known } from "../merci/statistics";
import { notesOfRun } from "../notes/of-run";
import { groupSummaries } from "../overview/group-summary";
import type { Selection } from "../runs/selection";
import { expandInputs } from "../traces/import";
import type { ComparedRuns, ReportedRun } from "../views/report-data";
import { layoutOf, readingTraces, withLayout, type LayoutFlags } from "./arguments";
import { compareWithPhrases } from "./compare";
import { warnOfAdvantages } from "./explain";
import { showingProgress, withOpenRun, type OpenRun } from "./open-run";
import { writing } from "./run-job";
import { selectingGroups } from "./selection-flags";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

type Flags = SettingOverrides & LayoutFlags & Selection & WritesFile & { text?: boolean; notes?: boolean };

async function report(first: string, second: string | undefined, flags: Flags, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  prepareOutput(flags.out, expandInputs(known([first, second]), "runs"), flags.force ?? false);
  const opening = {
    layout: layoutOf(flags),
    selection: flags,
    wanted: second === undefined ? { summaries: groupSummaries, settings } : undefined,
  };
  const reported = async (
    path: string,
    { stored, run, chosen }: OpenRun,
    pointedTo?: number[],
  ): Promise<ReportedRun> => {
    const notes = flags.notes ? await notesOfRun(path, terminal.warn) : [];
    const result = await reportedRun(stored, { settings, chosen, pointedTo, notes }, showingProgress(terminal));
    if (!result.whole)
      warnOfAdvantages(
        run,
        run.groups.map((group) => surveyOf(run, group, settings)),
        terminal,
      );
    else {
      terminal.warn(
        `${run.name} is too large for one page, so the report has an overview of the whole run, with the start of every prompt, but only ${counted(result.traces.length, "trace")}. For a report of one part alone, pass --steps or --groups.`,
      );
    }
    return result;
  };
  const write = (runs: ReportedRun[], compared?: ComparedRuns): Promise<void> =>
    writeReport(runs, { settings, saved: settings }, flags.out, compared);
  await withOpenRun([first], opening, terminal, async (one) => {
    if (second === undefined) return write([await reported(first, one)]);
    return withOpenRun([second], opening, terminal, async (other) => {
      if (one.chosen) return write([await reported(first, one), await reported(second, other)]);
      const compared = await compareWithPhrases({ settings }, one, other);
      const pointedTo = both((side) => tracesPointedTo(compared, side));
      return write([await reported(first, one, pointedTo[0]), await reported(second, other, pointedTo[1])], compared);
    });
  });
  await print(flags.out);
}

async function exportTables(paths: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  if (existsSync(flags.out) && !isFolder(flags.out))
    throw new UserError(`${flags.out} is a file. Name a folder for the three tables.`);
  for (const path of tablePaths(flags.out)) prepareOutput(path, expandInputs(paths, "runs"), flags.force ?? false);
  const wanted = { summaries: surveys, settings };
  await withOpenRun(
    paths,
    { layout: layoutOf(flags), selection: flags, wanted },
    terminal,
    async ({ run, summarise }) => {
      await summarise(wanted);
      await summarise({ summaries: groupSummaries, settings });
      await writeTables(run, settings, flags.out, flags.text);
    },
  );
  await print(tablePaths(flags.out).join("\n"));
}

export function addExportCommands(program: Command, terminal: Terminal): void {
  const reporting = writing(withLayout(program.command("report")), "FILE", "where to write the report (.html)")
    .description("write a run's views, or two runs and their comparison, as one HTML file that needs nothing else")
    .argument("<RUN>", "a run, or a file or folder of rollouts")
    .argument("[OTHER]", "a run to compare it with")
    .option("--no-notes", "leave out the notes that are stored beside the run");
  withSettings(selectingGroups(reporting)).action((first: string, second: string | undefined, flags: Flags) =>
    report(first, second, flags, terminal),
  );

  const exporting = writing(readingTraces(program.command("export")), "FOLDER", "where to write the tables")
    .description("write the tables of a run's traces, groups and steps as Parquet")
    .option("--text", "add each trace's response");
  withSettings(selectingGroups(exporting)).action((paths: string[], flags: Flags) =>
    exportTables(paths, flags, terminal),
  );
}
