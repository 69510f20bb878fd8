import * as vscode from "vscode";
import { PAGES } from "../features/registry";
import { EnginePool } from "../jobs/process/pool";
import type { Sheet } from "../features/trace/trace-page";
import { Choices } from "./choices";
import { registerCommands, type Parts } from "./commands";
import { Exporter } from "./exporter";
import { JobRunner } from "./job-runner";
import { LayoutChoices } from "./layout-choices";
import { registerMcpServer } from "./mcp";
import { Messages } from "./messages";
import { Navigator } from "./navigator";
import { NoteStore } from "./notes/store";
import { OpenRuns } from "./open-runs";
import { Board, type Boards } from "./panels/board";
import { InspectorPanel } from "./panels/inspector";
import { pageHost } from "./panels/page-host";
import { SeenBeforeFinder } from "./panels/seen-before";
import { ProblemAlerts } from "./problem-alerts";
import { shareProxySettings } from "./proxy-settings";
import { ResidentEngine } from "./resident-engine";
import { minutesToKeepModel, startupRun } from "./settings";
import { Sidebar } from "./sidebar/tree";
import { createStatusBar } from "./status-bar";
import { TraceDocuments } from "./trace/documents";
import { Drafts } from "./trace/drafts";
import { registerTokenHover } from "./trace/hover";
import { registerLenses } from "./trace/lenses";
import { combine } from "./trace/page-source";
import { TracePainter } from "./trace/painter";
import { Sheets } from "./trace/sheets";
import { registerSymbols } from "./trace/symbols";
import { ViewSettings } from "./view-settings";
import { ModelSetup } from "./workflows/model-setup";

export function activate(context: vscode.ExtensionContext): void {
  const own = <Part extends vscode.Disposable>(part: Part): Part => {
    context.subscriptions.push(part);
    return part;
  };
  const bundled = (...path: string[]): string => vscode.Uri.joinPath(context.extensionUri, "media", ...path).fsPath;
  const assets = vscode.Uri.joinPath(context.extensionUri, "dist");
  const state = context.workspaceState;

  own(shareProxySettings());
  const messages = own(new Messages());
  const engines = own(new EnginePool(minutesToKeepModel));
  const choices = own(new Choices(state));
  const layoutChoices = new LayoutChoices(state);
  const viewSettings = own(new ViewSettings(state));
  const notes = own(new NoteStore(context.extensionUri.fsPath, messages));
  const runs = own(new OpenRuns(state, layoutChoices, viewSettings, notes, messages));
  const exporter = new Exporter(runs, viewSettings, choices, messages);

  const documents = own(new TraceDocuments(runs, viewSettings));
  const drafts = own(
    new Drafts(
      vscode.Uri.joinPath(context.globalStorageUri, "drafts").fsPath,
      state,
      runs,
      viewSettings,
      engines,
      messages,
    ),
  );
  const sheets = own(new Sheets());
  const traces = combine(documents, drafts);
  own(new TracePainter(combine<Sheet>(traces, sheets), messages));
  own(registerTokenHover(traces));
  own(registerSymbols(documents));
  own(registerLenses(traces, viewSettings));

  const seen = own(new SeenBeforeFinder(sheets, engines, messages));
  const panel = own(new InspectorPanel(assets, runs, viewSettings, seen, drafts, messages));
  const sidebar = own(new Sidebar(runs, viewSettings, drafts));
  // Filled in last, since a page can lead to any other part.
  const boards = {} as Boards;
  const showOverview = (run: string): Promise<void> => boards.overview.show([run]);
  const navigator = own(new Navigator(runs, documents, drafts, panel, sidebar, messages, showOverview));
  own(new ProblemAlerts(runs, viewSettings, messages, showOverview));
  own(createStatusBar(choices));
  const parts: Parts = {
    ...{ boards, choices, drafts, exporter, layoutChoices, messages, navigator, notes, panel, runs, seen, sheets },
    viewSettings,
    pages: traces,
    jobs: own(new JobRunner(state, engines, messages)),
    modelSetup: new ModelSetup(
      choices,
      context.secrets,
      new ResidentEngine(engines, messages),
      bundled("example", "example.head.safetensors"),
    ),
    exampleRun: bundled("example", "example.merci.jsonl"),
    exampleFailure: bundled("example", "reward-hack.jsonl"),
    examplePair: [
      bundled("comparison", "grpo-held-out.merci.jsonl"),
      bundled("comparison", "merci-held-out.merci.jsonl"),
    ],
    exampleTrainings: [bundled("comparison", "grpo.merci.jsonl"), bundled("comparison", "merci.merci.jsonl")],
  };
  const boardParts = { assets, state, runs, exporter, messages, host: pageHost(parts) };
  for (const [name, page] of PAGES) boards[name] = own(new Board(name, page, boardParts));
  own(registerCommands(parts));
  own(registerMcpServer(vscode.Uri.joinPath(assets, "cli.js").fsPath));

  const wanted = startupRun();
  if (wanted && !runs.keys.includes(wanted)) messages.attempt(navigator.openRun(wanted));
}
