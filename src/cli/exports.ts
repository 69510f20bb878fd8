import type { Command } from "commander";
import { existsSync } from "node:fs";
import { UserError } from "../common/errors";
import { isFolder, prepareOutput, type WritesFile } from "../common/files";
import { counted } from "../common/text";
import { surveyOf, surveys } from "../features/table/survey";
import { tablePaths, writeTables } from "../features/export/parquet-tables";
import { writeReport } from "../features/export/report";
import { warningsOfTraces } from "../features/export/trace-table";
import type { SettingOverrides } from "../method/settings";
import { known } from "../method/statistics";
import { notesOfRun } from "../features/notes/of-run";
import { groupSummaries } from "../features/overview/group-summary";
import type { Selection } from "../runs/selection";
import { expandInputs } from "../rollouts/import";
import { layoutOf, readingTraces, withLayout, type LayoutFlags } from "./arguments";
import { compareWithPhrases } from "./compare";
import { warnOfAdvantages } from "./explain";
import { withOpenRun, type OpenRun } from "./open-run";
import { writing } from "./run-job";
import { selectingGroups } from "./selection-flags";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

type Flags = SettingOverrides &
  LayoutFlags &
  Selection &
  WritesFile & { text?: boolean; tokens?: boolean; notes?: boolean };

const tooLarge = (name: string, traces: number): string =>
  `${name} is too large for one page, so the report has an overview of the whole run, with the start of every prompt, but only ${counted(traces, "trace")}. For a report of one part alone, pass --steps or --groups.`;

async function report(first: string, second: string | undefined, flags: Flags, terminal: Terminal): Promise<void> {
  const [settings, paths] = [settingsOf(flags), known([first, second])];
  prepareOutput(flags.out, expandInputs(paths, "runs"), flags.force ?? false);
  const opening = {
    layout: layoutOf(flags),
    selection: flags,
    wanted: second === undefined ? { summaries: groupSummaries, settings } : undefined,
  };
  const write = async (...open: OpenRun[]): Promise<void> => {
    const [one, other] = open as [OpenRun, OpenRun?];
    const compared = other && !one.chosen ? await compareWithPhrases({ settings }, one, other) : undefined;
    const notes = await Promise.all(paths.map(async (path) => (flags.notes ? notesOfRun(path, terminal.warn) : [])));
    const written = await writeReport(
      { inUse: { settings, saved: settings }, out: flags.out, notes, compared },
      ...open,
    );
    for (const [side, { run }] of open.entries()) {
      const { whole, traces } = written[side]!;
      if (whole) terminal.warn(tooLarge(run.name, traces.length));
      else
        warnOfAdvantages(
          run,
          run.groups.map((group) => surveyOf(run, group, settings)),
          terminal,
        );
    }
  };
  await withOpenRun([first], opening, terminal, (one) =>
    second === undefined ? write(one) : withOpenRun([second], opening, terminal, (other) => write(one, other)),
  );
  await print(flags.out);
}

async function exportTables(paths: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  if (existsSync(flags.out) && !isFolder(flags.out))
    throw new UserError(`${flags.out} is a file. Name a folder for the tables.`);
  const tables = tablePaths(flags.out, flags.tokens);
  for (const path of tables) prepareOutput(path, expandInputs(paths, "runs"), flags.force ?? false);
  const opening = { layout: layoutOf(flags), selection: flags, wanted: { summaries: surveys, settings } };
  await withOpenRun(paths, opening, terminal, async (open) => {
    if (flags.tokens && open.run.groups.every(({ scored }) => scored === 0))
      terminal.warn(
        `No trace of ${open.run.name} is scored, so the tables of spans and tokens are empty. Run "merci-lens score" on it first. With --recipe ngram that needs no model.`,
      );
    await writeTables({ settings, folder: flags.out, withText: flags.text, withTokens: flags.tokens }, open);
    warningsOfTraces(open.run, settings).forEach(terminal.warn);
  });
  await print(tables.join("\n"));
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
    .option("--text", "add each trace's response")
    .option("--tokens", "add the tables of the scored traces' kept spans and of their tokens");
  withSettings(selectingGroups(exporting)).action((paths: string[], flags: Flags) =>
    exportTables(paths, flags, terminal),
  );
}
