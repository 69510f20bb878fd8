import * as vscode from "vscode";
import { Cancelled } from "../engine/client";
import type { TraceAddress } from "../views/panel-protocol";
import type { Messages } from "./messages";
import type { Navigator } from "./navigator";
import { pickFiles } from "./pickers";
import { openSettings } from "./settings";
import type { Row } from "./sidebar";
import type { Workflows } from "./workflows";

type Handler = (...args: never[]) => PromiseLike<unknown>;

/** The explorer passes the clicked file and the selection; other callers pass other things, or nothing. */
function filesOf(clicked: unknown, selected: unknown): string[] {
  const candidates: unknown[] = Array.isArray(selected) && selected.length > 0 ? selected : [clicked];
  return candidates.filter((candidate) => candidate instanceof vscode.Uri).map((uri) => uri.fsPath);
}

/** The ids are part of the public contract. */
export function registerCommands(
  navigator: Navigator,
  workflows: Workflows,
  messages: Messages,
  exampleRun: string,
): vscode.Disposable {
  const commands: Record<string, Handler> = {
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
  };
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([id, handler]) =>
      vscode.commands.registerCommand(id, async (...args: never[]) => {
        try {
          await handler(...args);
        } catch (error) {
          if (!(error instanceof Cancelled)) messages.fail(error);
        }
      }),
    ),
  );
}
