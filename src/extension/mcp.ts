import * as vscode from "vscode";
import { version } from "../../package.json";

/** What VS Code has had since 1.101. Our types are those of 1.96, which we still support. */
interface McpApi {
  lm?: {
    registerMcpServerDefinitionProvider?: (
      id: string,
      provider: { onDidChangeMcpServerDefinitions: vscode.Event<unknown>; provideMcpServerDefinitions(): object[] },
    ) => vscode.Disposable;
  };
  McpStdioServerDefinition: new (
    label: string,
    command: string,
    args: string[],
    env: object,
    version: string,
  ) => object;
}

/** Offers `merci-lens mcp` to the editor's agents, confined to the workspace's folders. */
export function registerMcpServer(commandLine: string): vscode.Disposable {
  const api = vscode as unknown as McpApi;
  const registered = api.lm?.registerMcpServerDefinitionProvider?.("merciLens.runs", {
    onDidChangeMcpServerDefinitions: vscode.workspace.onDidChangeWorkspaceFolders,
    provideMcpServerDefinitions() {
      const folders = (vscode.workspace.workspaceFolders ?? []).flatMap(({ uri }) =>
        uri.scheme === "file" ? uri.fsPath : [],
      );
      if (folders.length === 0) return [];
      const args = [commandLine, "mcp", "--link-scheme", vscode.env.uriScheme, ...folders];
      // The editor's own Node runs it, so the user needs none.
      return [
        new api.McpStdioServerDefinition("Merci Lens", process.execPath, args, { ELECTRON_RUN_AS_NODE: "1" }, version),
      ];
    },
  });
  return registered ?? vscode.Disposable.from();
}
