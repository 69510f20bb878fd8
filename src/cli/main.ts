import { Command } from "commander";
import { description, version } from "../../package.json";
import { expectedFailure } from "../common/errors";
import { naming } from "../common/files";
import { streamTraces } from "../traces/import";
import { layoutOf, readingTraces, type LayoutFlags } from "./arguments";
import { addAuditCommand } from "./audit";
import { addCompareCommand } from "./compare";
import { addDeviceCommands } from "./devices";
import { addExplainCommand } from "./explain";
import { addExportCommands } from "./exports";
import { addGradeCommand } from "./grade";
import { addJobCommands } from "./jobs";
import { addOverviewCommand } from "./overview";
import { addSampleCommand } from "./sample";
import { print, STDOUT, Terminal } from "./terminal";

const terminal = new Terminal();
const program = new Command("merci-lens").description(description).version(version);

readingTraces(program.command("import"))
  .description("print a rollout file's traces as JSON Lines")
  .action(async (paths: string[], flags: LayoutFlags) => {
    for await (const { trace } of streamTraces(paths, layoutOf(flags), terminal.warn))
      await print(JSON.stringify(trace));
  });
addSampleCommand(program, terminal);
addGradeCommand(program, terminal);
addJobCommands(program, terminal);
addAuditCommand(program, terminal);
addOverviewCommand(program, terminal);
addExplainCommand(program, terminal);
addCompareCommand(program, terminal);
addExportCommands(program, terminal);
addDeviceCommands(program, terminal);

function fail(error: unknown): void {
  const sentence = expectedFailure(error);
  if (sentence === null) throw error;
  terminal.say(`error: ${sentence}`);
  process.exitCode = 1;
}

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has all that it wants.
  if (error.code !== "EPIPE") fail(naming(STDOUT, error));
  process.exit();
});
// A job goes on when nobody reads its progress any more.
process.stderr.on("error", () => {});

program.parseAsync().catch(fail);
