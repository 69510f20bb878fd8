import * as vscode from "vscode";
import { STAGE_NAMES } from "../../features/trace/funnel";
import { noiseRegions } from "../../features/trace/regions";
import { consequencesOf, headlineOf, weighRegion } from "../../features/trace/wording/regions";
import { isScored } from "../../runs/analysis";
import { asLabelText } from "../../common/escape";
import type { ViewSettings } from "../view-settings";
import { TRACE_SCHEME } from "./documents";
import { rangeOf, TRACE_LANGUAGE, type PageSource, type Shown } from "./page-source";

/** Its tooltip costs a pass over the trace, so it is worked out only when the lens comes into view. */
class RegionLens extends vscode.CodeLens {
  constructor(
    range: vscode.Range,
    readonly describe: () => Pick<vscode.Command, "title" | "tooltip">,
  ) {
    super(range);
  }
}

function switches(document: vscode.TextDocument, { page }: Shown, { display }: ViewSettings): vscode.CodeLens[] {
  const range = rangeOf(document, { start: page.responseStart, end: page.responseStart });
  const commands = [
    { title: "read typeset", tooltip: "Show it with its Markdown and maths typeset", command: "merciLens.showReading" },
    {
      title: `stage: ${STAGE_NAMES[display.stage]}`,
      tooltip: "Choose how far the filters have run",
      command: "merciLens.showStage",
    },
    { title: "colour", tooltip: "Choose what the tint shows", command: "merciLens.colourBy" },
    { title: "edit", tooltip: "Edit and rescore a copy", command: "merciLens.editTrace", arguments: [document.uri] },
  ];
  return commands.map((command) => new vscode.CodeLens(range, command));
}

function regionLenses(document: vscode.TextDocument, { trace, group, page }: Shown): RegionLens[] {
  if (!isScored(trace)) return [];
  // A draft's first line has its result.
  const top = document.uri.scheme === TRACE_SCHEME ? 0 : document.offsetAt(new vscode.Position(1, 0));
  return noiseRegions(trace).map((region) => {
    // A region's first token may begin with the line break before it.
    const first = page.tokens[region.start]!;
    const start = Math.max(
      top,
      first.start + (/^↵?\s*/.exec(page.text.slice(first.start, first.end))?.[0].length ?? 0),
    );
    return new RegionLens(rangeOf(document, { start, end: start }), () => {
      const weighed = weighRegion(region, trace, group);
      const tooltip = [weighed.description, ...consequencesOf(weighed, trace.scored.budget)].join("\n");
      return { title: asLabelText(headlineOf(weighed, trace)), tooltip };
    });
  });
}

/** The stage switch above the response, and a line above each code block, loop and stretch of rare characters. */
export function registerLenses(source: PageSource, viewSettings: ViewSettings): vscode.Disposable {
  return vscode.languages.registerCodeLensProvider(TRACE_LANGUAGE, {
    // The editor drops its request for lenses when it loses the focus, as it does at a quick click on the panel.
    onDidChangeCodeLenses: (listener) =>
      vscode.Disposable.from(
        source.onDidChange(() => void listener()),
        vscode.window.onDidChangeActiveTextEditor(() => void listener()),
      ),
    async provideCodeLenses(document) {
      const shown = await source.shownIn(document);
      if (!shown?.trace.scored) return [];
      return [
        ...(document.uri.scheme === TRACE_SCHEME ? switches(document, shown, viewSettings) : []),
        ...regionLenses(document, shown),
      ];
    },
    resolveCodeLens(lens) {
      if (!(lens instanceof RegionLens)) return lens;
      lens.command = { ...lens.describe(), command: "merciLens.showFilters" };
      return lens;
    },
  });
}
