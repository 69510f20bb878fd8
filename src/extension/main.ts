import * as vscode from "vscode";
import { Choices } from "./choices";
import { registerCommands } from "./commands";
import { JobRunner } from "./job-runner";
import { Messages } from "./messages";
import { Navigator } from "./navigator";
import { OpenRuns } from "./open-runs";
import { GroupPanel } from "./panel";
import { startupRun } from "./settings";
import { Sidebar } from "./sidebar";
import { createStatusBar } from "./status-bar";
import { TraceDocuments } from "./trace/documents";
import { registerTokenHover } from "./trace/hover";
import { TracePainter } from "./trace/painter";
import { Workflows } from "./workflows";

export function activate(context: vscode.ExtensionContext): void {
  const own = <Part extends vscode.Disposable>(part: Part): Part => {
    context.subscriptions.push(part);
    return part;
  };
  const bundled = (...path: string[]): vscode.Uri => vscode.Uri.joinPath(context.extensionUri, ...path);
  const example = (name: string): string => bundled("media", "example", name).fsPath;

  const messages = own(new Messages());
  const choices = own(new Choices(context.workspaceState));
  const runs = own(new OpenRuns(context.workspaceState, messages));
  const documents = own(new TraceDocuments(runs));
  const panel = own(new GroupPanel(bundled("dist"), runs, messages));
  const navigator = own(new Navigator(runs, documents, panel, own(new Sidebar(runs)), messages));
  const jobs = own(new JobRunner(messages));
  const workflows = new Workflows(choices, jobs, navigator, messages, example("example.head.safetensors"));
  own(new TracePainter(documents, messages));
  own(registerTokenHover(documents));
  own(createStatusBar(choices));
  own(registerCommands(navigator, workflows, messages, example("example.merci.jsonl")));

  const wanted = startupRun();
  if (wanted && !runs.paths.includes(wanted)) messages.attempt(navigator.openRun(wanted));
}
