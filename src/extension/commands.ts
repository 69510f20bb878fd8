import * as vscode from "vscode";
import { UserError } from "../common/errors";
import { STAGE_NAMES, STAGES, type Stage } from "../inspect/funnel";
import { WHOLE_TABLE } from "../inspect/table";
import { COLOURINGS, colouringsFor } from "../views/display";
import type { TraceAddress } from "../views/panel/protocol";
import type { Exporter } from "./exporter";
import type { Messages } from "./messages";
import type { Navigator } from "./navigator";
import type { InspectorPanel, PanelRequest } from "./panel";
import { pick, pickFiles } from "./pickers";
import { openSettings } from "./settings";
import type { Row } from "./sidebar";
import type { Viewpoint } from "./viewpoint";
import type { Workflows } from "./workflows";

export interface Parts {
  navigator: Navigator;
  workflows: Workflows;
  viewpoint: Viewpoint;
  panel: InspectorPanel;
  exporter: Exporter;
  messages: Messages;
  exampleRun: string;
}

/** The explorer passes the clicked file and the selection; other callers pass other things, or nothing. */
function filesOf(clicked: unknown, selected: unknown): string[] {
  const candidates: unknown[] = Array.isArray(selected) && selected.length > 0 ? selected : [clicked];
  return candidates.filter((candidate) => candidate instanceof vscode.Uri).map((uri) => uri.fsPath);
}

function selectedText(): string {
  const editor = vscode.window.activeTextEditor;
  const text = editor?.document.getText(editor.selection.isEmpty ? undefined : editor.selection);
  if (!text) throw new UserError("There is no text to score. Open a file, or select part of one.");
  return text;
}

/** The ids are part of the public contract. */
function commandsOf({
  navigator,
  workflows,
  viewpoint,
  panel,
  exporter,
  exampleRun,
}: Parts): Record<string, (...args: never[]) => unknown> {
  return {
    "merciLens.openExample": () => navigator.openRun(exampleRun),
    "merciLens.openRun": async (clicked: unknown, selected: unknown) => {
      const files = filesOf(clicked, selected);
      for (const path of files.length > 0 ? files : await pickFiles("Open a run", true)) await navigator.openRun(path);
    },
    "merciLens.closeRun": (row: Row) => navigator.closeRun(row.run),
    "merciLens.openTrace": (address: TraceAddress) => navigator.openTrace(address),
    "merciLens.scoreFile": (clicked: unknown, selected: unknown) => workflows.score(filesOf(clicked, selected)),
    "merciLens.fitHead": (clicked: unknown, selected: unknown) => workflows.fitHead(filesOf(clicked, selected)),
    "merciLens.sample": (clicked: unknown) => workflows.sample(filesOf(clicked, undefined)),
    "merciLens.chooseCheckpoint": () => workflows.chooseCheckpoint(),
    "merciLens.chooseHead": () => workflows.chooseHead(),
    "merciLens.openSettings": openSettings,
    "merciLens.nextSpan": () => navigator.goToSpan("next"),
    "merciLens.previousSpan": () => navigator.goToSpan("previous"),
    "merciLens.showStage": async (given: Stage) => {
      const options = STAGES.map((stage) => ({ label: STAGE_NAMES[stage], choose: () => stage }));
      viewpoint.show({
        stage: STAGES.includes(given) ? given : await pick("Filter stage", "How far the filters have run", options),
      });
    },
    "merciLens.colourBy": async () => {
      const options = colouringsFor((await navigator.subject()).trace).map((key) => ({
        label: COLOURINGS[key].name,
        choose: () => key,
      }));
      viewpoint.show({
        colourBy: await pick(
          "Colour tokens by",
          "Log-probability and entropy need a run scored with --policy",
          options,
        ),
      });
    },
    "merciLens.showFilters": () => panel.show("filters"),
    "merciLens.showFindings": () => panel.show("findings"),
    "merciLens.resetWhatIf": () => viewpoint.reset(),
    "merciLens.editTrace": async () => workflows.editTrace(await navigator.subject()),
    "merciLens.scoreText": () => workflows.scoreText(selectedText()),
    "merciLens.exportReport": async () => exporter.report(await navigator.subject()),
    "merciLens.exportTable": async () => exporter.table(await navigator.subject(), WHOLE_TABLE),
  };
}

async function serve(
  { message, address, view }: PanelRequest,
  { navigator, workflows, viewpoint, exporter }: Parts,
): Promise<void> {
  switch (message.type) {
    case "openTrace":
      return navigator.openTrace({ run: address.run, trace: message.trace }, message.range);
    case "openGroup":
      return navigator.openGroup(address.run, message.group);
    case "try":
      return viewpoint.attempt(message.change);
    case "reset":
      return viewpoint.reset();
    case "save":
      return viewpoint.save();
    case "display":
      return viewpoint.show(message.change);
    case "edit":
      return workflows.editTrace(await navigator.subject());
    case "exportReport":
      return exporter.report(await navigator.subject());
    case "exportTable":
      return exporter.table(await navigator.subject(), view.query);
    case "exportChart":
      return exporter.chart(await navigator.subject(), message.name, message.svg);
  }
}

/** Everything that a user can ask for, by a command or in the panel. */
export function registerCommands(parts: Parts): vscode.Disposable {
  return vscode.Disposable.from(
    parts.panel.onDidRequest((request) => parts.messages.attempt(serve(request, parts))),
    ...Object.entries(commandsOf(parts)).map(([id, handler]) =>
      vscode.commands.registerCommand(id, async (...args: never[]) => {
        try {
          await handler(...args);
        } catch (error) {
          parts.messages.fail(error);
        }
      }),
    ),
  );
}
