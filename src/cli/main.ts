import { Command } from "commander";
import { description, version } from "../../package.json";
import { expectedFailure } from "../common/errors";
import { streamTraces } from "../traces/import";
import { layoutOf, readingTraces, type LayoutFlags } from "./arguments";
import { addAuditCommand } from "./audit";
import { addCompareCommand } from "./compare";
import { addDeviceCommands } from "./devices";
import { addExplainCommands } from "./explain";
import { addJobCommands } from "./jobs";
import { addSampleCommand } from "./sample";
import { print, Terminal } from "./terminal";

const terminal = new Terminal();
const program = new Command("merci-lens").description(description).version(version);

readingTraces(program.command("import"))
  .description("print a rollout file's traces as JSON Lines")
  .action(async (paths: string[], flags: LayoutFlags) => {
    for await (const { trace } of streamTraces(paths, layoutOf(flags), terminal.warn))
      await print(JSON.stringify(trace));
  });
addSampleCommand(program, terminal);
addJobCommands(program, terminal);
addAuditCommand(program, terminal);
addExplainCommands(program, terminal);
addCompareCommand(program, terminal);
addDeviceCommands(program, terminal);

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has all that it wants.
  if (error.code === "EPIPE") process.exit(0);
});

program.parseAsync().catch((error: unknown) => {
  const sentence = expectedFailure(error);
  if (sentence === null) throw error;
  terminal.say(`error: ${sentence}`);
  process.exitCode = 1;
});
