import { basename } from "node:path";
import * as vscode from "vscode";
import { prepareOutput, stemOf, writeAtomically } from "../common/files";
import { tablePaths } from "../features/export/parquet-tables";
import type { TableQuery } from "../features/table/table";
import { filesOfRun } from "../rollouts/files/run-files";
import type { ComparedRuns } from "../features/export/report-data";
import type { Choices } from "./choices";
import type { Messages } from "./messages";
import { pathsOf, type OpenRuns } from "./open-runs";
import { pickSavePath } from "./pickers";
import { pickTableFolder } from "./table-folder";
import type { ViewSettings } from "./view-settings";

function filesIn(path: string): string[] {
  const { training, validation } = filesOfRun([path], "runs");
  return [...training, ...validation].map((file) => file.path);
}

export const stemOfRun = (run: string): string => stemOf(pathsOf(run)[0]!);

/** Reports, tables and charts, saved where the user says. They show the settings in use, a what-if included. */
export class Exporter {
  constructor(
    private readonly runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
    private readonly choices: Choices,
    private readonly messages: Messages,
  ) {}

  /** Of one run, or of two and their comparison. */
  report(runs: string[], compared?: ComparedRuns): Promise<void> {
    return this.save(`${runs.map(stemOfRun).join("-vs-")}.html`, (out) => {
      const notes = runs.map((run) => this.runs.notesOf(run));
      return this.runs.ask(runs, "report", { inUse: this.viewSettings.inUse, out, notes, compared });
    });
  }

  /** Parquet files of the traces, the groups and the steps, in a folder. */
  async tables(run: string): Promise<void> {
    const folders = this.choices.get("tableFolders");
    const folder = await pickTableFolder(`${stemOfRun(run)}-tables`, folders?.[run]);
    await this.write(folder, tablePaths(folder), () =>
      this.runs.ask([run], "tables", { settings: this.viewSettings.inUse.settings, folder }),
    );
    await this.choices.set("tableFolders", { ...folders, [run]: folder });
  }

  table(run: string, query: TableQuery): Promise<void> {
    return this.save(`${stemOfRun(run)}.csv`, async (out) => {
      const reader = await this.runs.get(run);
      const csv = await reader.ask("csv", { query, inUse: this.viewSettings.inUse, notes: this.runs.notesOf(run) });
      // Without the byte-order mark, Excel misreads UTF-8.
      await writeAtomically(out, ["\uFEFF", ...csv.map((part) => `${part}\n`)]);
    });
  }

  text(name: string, content: string): Promise<void> {
    return this.save(name, (out) => writeAtomically(out, content));
  }

  private async save(name: string, write: (out: string) => Promise<unknown>): Promise<void> {
    const out = await pickSavePath(name);
    await this.write(out, [out], write);
  }

  private async write(out: string, files: readonly string[], write: (out: string) => Promise<unknown>): Promise<void> {
    for (const file of files) prepareOutput(file, this.runs.keys.flatMap(pathsOf).flatMap(filesIn), true);
    await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: "Saving" }, () => write(out));
    this.messages.inform(`Saved ${basename(out)}.`);
  }
}
