import * as vscode from "vscode";
import { describeFailure } from "../../common/errors";
import { spotOf } from "../../features/notes/spot";
import type { Parts } from "../commands";
import { linkTo } from "../notes/links";
import { rescoreBoth } from "../workflows/comparing";
import { testFarming } from "../workflows/farming";
import type { BoardParts } from "./board";

/** What the editor does for a page. */
export function pageHost(parts: Parts): BoardParts["host"] {
  const { runs, viewSettings, navigator, exporter } = parts;
  return {
    inUse: () => viewSettings.inUse,
    tryWhatIf: (change) => (change ? viewSettings.attempt(change) : viewSettings.reset()),
    isOpen: (run) => runs.keys.includes(run),
    outlineOf: async (run) => (await runs.get(run)).outline,
    ask: (...asked) => runs.ask(...asked),
    describeFailure,
    openTrace: (address, place) => navigator.openBeside(address, place),
    openPair: (addresses) => navigator.openPair(addresses),
    linkTo: async (address) => linkTo(address.run, spotOf((await runs.locate(address)).runGroup, address.trace)),
    async copyMarkdown(markdown) {
      await vscode.env.clipboard.writeText(markdown);
      vscode.window.setStatusBarMessage("Copied the comparison as Markdown.", 4000);
    },
    openPage: (name, shown) => parts.boards[name as keyof Parts["boards"]].show(shown),
    saveText: (name, text) => exporter.text(name, text),
    saveReport: (shown, compared) => exporter.report(shown, compared),
    saveTables: (run) => exporter.tables(run),
    revealStep: (run, step) => navigator.revealStep(run, step),
    testFarming: (run) => testFarming(parts, run),
    rescore: (sides) => rescoreBoth(parts, sides),
  };
}
