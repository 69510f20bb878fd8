import type { Command } from "commander";
import { createRequire } from "node:module";
import { UserError } from "../../common/errors";
import { isFolder } from "../../common/files";
import type * as server from "./mcp.child";

export function addMcpCommand(program: Command): void {
  program
    .command("mcp")
    .description("answer a coding agent's questions about runs, as a read-only MCP server on stdio")
    .argument("[FOLDER...]", "the only folders that it may read (default: the current one)")
    .option("--link-scheme <NAME>", "what links to traces begin with, for an editor other than VS Code", "vscode")
    .action((folders: string[], { linkScheme }: { linkScheme: string }) => {
      const stray = folders.find((folder) => !isFolder(folder));
      if (stray !== undefined) throw new UserError(`${stray} is not a folder. Name the folders that hold your runs.`);
      // The SDK has a bundle of its own, or every other command would start more slowly.
      const { serve } = createRequire(__filename)("./mcp.js") as typeof server;
      serve(folders.length > 0 ? folders : ["."], linkScheme);
    });
}
