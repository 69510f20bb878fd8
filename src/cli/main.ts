import { Command } from "commander";
import { description, version } from "../../package.json";
import { expectedFailure } from "../common/errors";
import { worded } from "../common/remedies";
import { naming } from "../common/files";
import { addAuditCommand } from "./audit";
import { addCompareCommand } from "./compare";
import { addDeviceCommands } from "./devices";
import { addExplainCommand } from "./explain";
import { addExportCommands } from "./exports";
import { addGradeCommand } from "./grade";
import { addImportCommand } from "./import";
import { addJobCommands } from "./jobs";
import { addMcpCommand } from "./mcp/command";
import { addOutlineCommand } from "./outline";
import { addOverviewCommand } from "./overview";
import { addPlanCommand } from "./plan";
import { addSampleCommand } from "./sample";
import { STDOUT, Terminal } from "./terminal";

const terminal = new Terminal();
const program = new Command("merci-lens").description(description).version(version);

addImportCommand(program, terminal);
addSampleCommand(program, terminal);
addGradeCommand(program, terminal);
addJobCommands(program, terminal);
addAuditCommand(program, terminal);
addOverviewCommand(program, terminal);
addExplainCommand(program, terminal);
addOutlineCommand(program, terminal);
addPlanCommand(program, terminal);
addCompareCommand(program, terminal);
addExportCommands(program, terminal);
addMcpCommand(program);
addDeviceCommands(program, terminal);

function fail(error: unknown): void {
  const sentence = expectedFailure(error);
  if (sentence === null) throw error;
  terminal.say(`error: ${worded(sentence, "terminal")}`);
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
