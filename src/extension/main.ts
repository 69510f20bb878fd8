import * as vscode from "vscode";
import { Choices } from "./choices";
import { registerCommands } from "./commands";
import { Exporter } from "./exporter";
import { JobRunner } from "./job-runner";
import { Messages } from "./messages";
import { Navigator } from "./navigator";
import { OpenRuns } from "./open-runs";
import { InspectorPanel } from "./panel";
import { startupRun } from "./settings";
import { Sidebar } from "./sidebar";
import { createStatusBar } from "./status-bar";
import { TraceDocuments } from "./trace/documents";
import { Drafts } from "./trace/drafts";
import { registerTokenHover } from "./trace/hover";
import { registerLenses } from "./trace/lenses";
import { combine } from "./trace/page-source";
import { TracePainter } from "./trace/painter";
import { Viewpoint } from "./viewpoint";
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
  const viewpoint = own(new Viewpoint(context.workspaceState));
  const runs = own(new OpenRuns(context.workspaceState, viewpoint, messages));
  const documents = own(new TraceDocuments(runs, viewpoint));
  const drafts = own(new Drafts(runs, viewpoint, messages));
  const panel = own(new InspectorPanel(bundled("dist"), runs, viewpoint, messages));
  const navigator = own(new Navigator(runs, documents, panel, own(new Sidebar(runs, viewpoint)), messages));
  const jobs = own(new JobRunner(messages));
  const workflows = new Workflows(choices, jobs, navigator, drafts, messages, example("example.head.safetensors"));
  const pages = combine(documents, drafts);
  own(new TracePainter(pages, messages));
  own(registerTokenHover(pages));
  own(registerLenses(pages, viewpoint));
  own(createStatusBar(choices));
  const exporter = new Exporter(messages);
  own(
    registerCommands({
      navigator,
      workflows,
      viewpoint,
      panel,
      exporter,
      messages,
      exampleRun: example("example.merci.jsonl"),
    }),
  );

  const wanted = startupRun();
  if (wanted && !runs.paths.includes(wanted)) messages.attempt(navigator.openRun(wanted));
}
