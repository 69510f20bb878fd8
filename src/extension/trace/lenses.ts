import * as vscode from "vscode";
import { STAGE_NAMES, STAGES } from "../../inspect/funnel";
import { consequencesOf, noiseRegions, weighRegion } from "../../inspect/regions";
import { isScored } from "../../runs/analysis";
import { colouringOf, COLOURINGS } from "../../views/display";
import { asLabelText } from "../../views/escape";
import type { Viewpoint } from "../viewpoint";
import { TRACE_SCHEME } from "./documents";
import { rangeOf, TRACE_LANGUAGE, type PageSource, type Shown } from "./page-source";

/** Its title costs a pass over the trace, so it is worked out only when the lens comes into view. */
class RegionLens extends vscode.CodeLens {
  constructor(
    range: vscode.Range,
    readonly describe: () => string,
  ) {
    super(range);
  }
}

function switches(document: vscode.TextDocument, { page, trace }: Shown, { display }: Viewpoint): vscode.CodeLens[] {
  const range = rangeOf(document, { start: page.responseStart, end: page.responseStart });
  const stages = STAGES.map((stage) => ({
    title: `${stage === STAGES[0] ? "stage: " : ""}${stage === display.stage ? "● " : ""}${stage}`,
    tooltip: `Show the tokens ${STAGE_NAMES[stage]}`,
    command: "merciLens.showStage",
    arguments: [stage],
  }));
  const commands = [
    ...stages,
    { title: `colour: ${COLOURINGS[colouringOf(trace, display)].name}`, command: "merciLens.colourBy" },
    { title: "edit", tooltip: "Edit and rescore a copy", command: "merciLens.editTrace" },
  ];
  return commands.map((command) => new vscode.CodeLens(range, command));
}

function regionLenses(document: vscode.TextDocument, { trace, group, page }: Shown): RegionLens[] {
  if (!isScored(trace)) return [];
  return noiseRegions(trace).map((region) => {
    // A region's first token may begin with the line break before it.
    const first = page.tokens[region.start]!;
    const start = first.start + (/^↵?\s*/.exec(page.text.slice(first.start, first.end))?.[0].length ?? 0);
    return new RegionLens(rangeOf(document, { start, end: start }), () => {
      const weighed = weighRegion(region, trace, group);
      return [weighed.description, ...consequencesOf(weighed, trace.scored.budget)].join(" · ");
    });
  });
}

/** The stage switch above the response, and a line above each code block, loop and rare run. */
export function registerLenses(source: PageSource, viewpoint: Viewpoint): vscode.Disposable {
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
        ...(document.uri.scheme === TRACE_SCHEME ? switches(document, shown, viewpoint) : []),
        ...regionLenses(document, shown),
      ];
    },
    resolveCodeLens(lens) {
      if (!(lens instanceof RegionLens)) return lens;
      const text = lens.describe();
      lens.command = { title: asLabelText(text), tooltip: text, command: "merciLens.showFilters" };
      return lens;
    },
  });
}
