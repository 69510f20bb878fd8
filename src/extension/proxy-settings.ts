import * as vscode from "vscode";
import { EDITOR_NO_PROXY, EDITOR_PROXY } from "../common/proxy";

/** The editor applies its proxy settings only within its own processes, and downloads happen in those that we start. */
export function shareProxySettings(): vscode.Disposable {
  const share = (): void => {
    const http = vscode.workspace.getConfiguration("http");
    const isOn = http.get("proxySupport") !== "off";
    process.env[EDITOR_PROXY] = (isOn && http.get<string>("proxy")) || "";
    process.env[EDITOR_NO_PROXY] = (isOn && http.get<string[]>("noProxy")?.join()) || "";
  };
  share();
  return vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("http") && share());
}
