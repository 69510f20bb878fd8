import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { UserError } from "../common/errors";
import type { Both } from "../features/compare/pairing";
import type { InspectorActions } from "../features/inspector/inspector-controller";
import { STAGE_NAMES, STAGES, type Stage } from "../features/trace/funnel";
import { runName } from "../runs/run";
import { COLOURINGS, colouringsFor } from "../features/trace/display";
import { asLabelText } from "../common/escape";
import type { TraceAddress } from "../features/trace/address";
import { stemOfRun, type Exporter } from "./exporter";
import { copyLink, openPastedLink, openUri } from "./notes/links";
import type { NoteStore } from "./notes/store";
import { addNote, deleteNote, editNote } from "./notes/writing";
import { pathsOf, runKeyOf } from "./open-runs";
import type { InspectorPanel } from "./panels/inspector";
import type { SeenBeforeFinder } from "./panels/seen-before";
import { pick, pickRollouts, type Option } from "./pickers";
import { isComparisonInFront, runsInFront } from "./run-in-front";
import { EXTENSION_ID } from "../features/notes/link";
import { openSettings } from "./settings";
import type { Row } from "./sidebar/rows";
import { addressOf } from "./trace/documents";
import type { PageSource } from "./trace/page-source";
import type { ViewSettings } from "./view-settings";
import { colourByDifference, compare } from "./workflows/comparing";
import { checkDevices, unloadModel } from "./workflows/devices";
import { openSavedDraft } from "./workflows/saved-drafts";
import { grade } from "./workflows/grading";
import { addToHead, auditHead, chooseHead, fitHead } from "./workflows/heads";
import { offerToResume } from "./workflows/resuming";
import { filterLikeThis } from "./workflows/rules";
import { editTrace, replay, sample, score, scoreText } from "./workflows/scoring";
import type { WorkflowParts } from "./workflows/parts";

const WALKTHROUGH_WAIT_MS = 700;

export interface Parts extends WorkflowParts {
  viewSettings: ViewSettings;
  pages: PageSource;
  panel: InspectorPanel;
  seen: SeenBeforeFinder;
  exporter: Exporter;
  notes: NoteStore;
  exampleRun: string;
  exampleFailure: string;
  examplePair: Both<string>;
  exampleTrainings: Both<string>;
}

/** The explorer passes the clicked file and the selection, and the side bar a row. Others pass other things, or nothing. */
function filesOf(clicked: unknown, selected: unknown): string[] {
  const { kind, run } = (clicked ?? {}) as Partial<Row>;
  if (kind === "run" && run) return pathsOf(run);
  const candidates: unknown[] = Array.isArray(selected) && selected.length > 0 ? selected : [clicked];
  return candidates.filter((candidate) => candidate instanceof vscode.Uri).map((uri) => uri.fsPath);
}

function selectedText(): string {
  const editor = vscode.window.activeTextEditor;
  const text = editor?.document.getText(editor.selection.isEmpty ? undefined : editor.selection);
  if (!text) throw new UserError("There is no text to score. Open a file, or select part of one.");
  return text;
}

async function pickOpenRun(runs: string[], title: string, hint = ""): Promise<string> {
  if (runs.length === 0) throw new UserError("No run is open.");
  const options = runs.map((run) => ({ label: asLabelText(runName(pathsOf(run))), choose: () => run }));
  return runs.length === 1 ? runs[0]! : pick(title, hint, options);
}

/** The editor learns of extensions' walkthroughs only once it has been asked for one, and shows its own meanwhile. */
async function openWalkthrough(): Promise<void> {
  const open = (): Thenable<unknown> =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", `${EXTENSION_ID}#start`);
  await open();
  await delay(WALKTHROUGH_WAIT_MS);
  await open();
  // Otherwise it is a preview, which the first trace replaces.
  await vscode.commands.executeCommand("workbench.action.keepEditor");
}

/** A line of a picker that runs a command which the palette does not list. */
function commandOption(name: string, label: string, description: string, ...given: unknown[]): Option<unknown> {
  return { label, description, choose: () => vscode.commands.executeCommand(`merciLens.${name}`, ...given) };
}

const EXAMPLES = [
  commandOption("openExampleTraining", "A run that went wrong", "what happened, and when"),
  commandOption("openExample", "Scored traces", "why each one got its bonus"),
  commandOption("openExample", "A plan", "what the bonus would pay for in a GRPO run", "plan"),
  commandOption(
    "compareExample",
    "Two runs compared",
    "answers to new problems, after training with and without the bonus",
  ),
  commandOption("compareExample", "Two trainings compared", "with and without the bonus, step by step", "trainings"),
];
const EXPORTS = [
  commandOption("exportReport", "Report", "one HTML file to share"),
  commandOption("exportTable", "Table as CSV", "the traces, as the Inspector's table is filtered"),
  commandOption("exportParquet", "Tables as Parquet", "the traces, the groups and the steps"),
];
const OPEN_AS_ONE = commandOption("openAsOneRun", "$(combine) Several files as one run…", "such as shards");
const REPLAY = commandOption("replay", "$(history) Replay step by step…", "with a head that goes on counting");
const SCORE_TEXT = commandOption("scoreText", "$(selection) The selected text…", "or all of the open file's text");

/** The ids are part of the public contract. */
function commandsOf(parts: Parts): Record<string, (...args: never[]) => unknown> {
  const { navigator, viewSettings, panel, exporter, modelSetup, layoutChoices, boards } = parts;
  const onFiles =
    (workflow: (parts: WorkflowParts, files: string[]) => unknown) => (clicked: unknown, selected: unknown) =>
      workflow(parts, filesOf(clicked, selected));
  const selectedIn = (clicked: unknown): ReturnType<typeof navigator.selected> =>
    navigator.selected(clicked instanceof vscode.Uri ? addressOf(clicked) : undefined);
  const runOf = async (row?: Partial<Row>): Promise<string> =>
    row?.run ?? pickOpenRun(runsInFront(parts), "Which run?");
  return {
    "merciLens.showOverview": async (row?: Partial<Row>) => boards.overview.show([await runOf(row)]),
    "merciLens.showPlan": async (row?: Partial<Row>) => boards.plan.show([await runOf(row)]),
    "merciLens.followPrompt": async (row?: Partial<Row>) => {
      if (row?.run && "group" in row)
        return boards.overview.show([row.run], {
          prompt: (await parts.runs.get(row.run)).outline.groups[row.group!]!.prompt,
        });
      const { address, group } = await navigator.subject();
      return boards.overview.show([address.run], { prompt: group.prompt });
    },
    "merciLens.exportParquet": async (row?: Partial<Row>) => exporter.tables(await runOf(row)),
    "merciLens.chooseExample": () => pick("Open an example", "None of them needs a model", EXAMPLES),
    "merciLens.export": () => pick("Export", "What should be saved?", EXPORTS),
    "merciLens.openExample": (which: unknown) =>
      which === "plan" ? boards.plan.show([parts.exampleTrainings[0]]) : navigator.openRun(parts.exampleRun),
    "merciLens.openRun": onFiles(async (_, files) => {
      const paths = await pickRollouts("Open rollouts or a run", files, [OPEN_AS_ONE]);
      for (const path of paths) await navigator.openRun(path);
    }),
    "merciLens.openAsOneRun": onFiles(async (_, files) =>
      navigator.openRun(runKeyOf(await pickRollouts("Open the shards or steps of one run", files))),
    ),
    "merciLens.changeReading": onFiles(async (_, files) => {
      const paths = await pickRollouts("Which rollouts should be read another way?", files);
      const others = parts.runs.keys.filter((run) => run !== runKeyOf(paths));
      const readings = (): string[] => others.map((run) => JSON.stringify(layoutChoices.of(pathsOf(run))));
      const before = readings();
      await layoutChoices.change(paths);
      const after = readings();
      for (const run of others.filter((_, at) => before[at] !== after[at])) await parts.runs.open(run);
      await navigator.openRun(runKeyOf(paths));
    }),
    // The side bar passes no row while it is being refreshed.
    "merciLens.closeRun": async (row?: Row) =>
      navigator.closeRun(
        row?.run ?? (await pickOpenRun(parts.runs.keys, "Which run should be closed?", "Its files stay as they are.")),
      ),
    "merciLens.openTrace": (address: TraceAddress) => navigator.openTrace(address),
    "merciLens.scoreFile": onFiles(async (_, files) => {
      const alternatives = vscode.window.activeTextEditor ? [REPLAY, SCORE_TEXT] : [REPLAY];
      await score(parts, await pickRollouts("Rollouts to score", files, alternatives));
    }),
    "merciLens.grade": onFiles(grade),
    "merciLens.replay": onFiles(replay),
    "merciLens.fitHead": onFiles(fitHead),
    "merciLens.addToHead": onFiles(addToHead),
    "merciLens.auditHead": onFiles(auditHead),
    "merciLens.sample": onFiles(sample),
    "merciLens.compare": (clicked: Partial<Row> | undefined, selected: unknown) =>
      compare(parts, clicked?.run ? [clicked.run] : filesOf(clicked, selected), parts.examplePair),
    "merciLens.openExampleTraining": () => navigator.openRun(parts.exampleFailure),
    "merciLens.compareExample": (which: unknown) =>
      boards.compare.show(which === "trainings" ? parts.exampleTrainings : parts.examplePair),
    "merciLens.colourByDifference": async () => colourByDifference(parts, await navigator.subject()),
    "merciLens.chooseCheckpoint": () => modelSetup.chooseCheckpoint(),
    "merciLens.chooseHead": () => chooseHead(parts),
    "merciLens.checkDevices": () => checkDevices(parts),
    "merciLens.installCuda": () => parts.jobs.installCuda(),
    "merciLens.unloadModel": () => unloadModel(parts),
    "merciLens.setServerKey": () => modelSetup.setServerKey(),
    "merciLens.showSeenBefore": () => panel.show("seen"),
    "merciLens.takeTour": () => openWalkthrough(),
    "merciLens.openSettings": () => openSettings(),
    "merciLens.nextSpan": () => navigator.goToSpan("next"),
    "merciLens.previousSpan": () => navigator.goToSpan("previous"),
    "merciLens.showStage": async (given: Stage) => {
      const options = STAGES.map((stage) => ({ label: STAGE_NAMES[stage], choose: () => stage }));
      viewSettings.show({
        stage: STAGES.includes(given)
          ? given
          : await pick("Filter stage", "Show the trace as it is after which filter?", options),
      });
    },
    "merciLens.colourBy": async () => {
      const options = colouringsFor((await navigator.subject()).trace).map((key) => ({
        label: COLOURINGS[key].name,
        choose: () => key,
      }));
      viewSettings.show({
        colourBy: await pick(
          "Colour tokens by",
          "Surprisal (−log p) and entropy are offered if the run was scored with a policy",
          options,
        ),
      });
    },
    "merciLens.showFilters": () => panel.show("filters"),
    "merciLens.showFindings": async () => {
      await navigator.inspectRun(await runOf());
      panel.show("findings");
    },
    "merciLens.filterLikeThis": async () => {
      await filterLikeThis(parts.pages, viewSettings);
      panel.showWhatIf();
    },
    "merciLens.resetWhatIf": () => viewSettings.reset(),
    "merciLens.editTrace": async (clicked: unknown) => editTrace(parts, (await selectedIn(clicked))[0]),
    "merciLens.openDraft": (clicked: unknown) =>
      openSavedDraft(parts, clicked instanceof vscode.Uri ? addressOf(clicked) : undefined),
    "merciLens.addNote": async (clicked: unknown) => addNote(parts, ...(await selectedIn(clicked))),
    "merciLens.copyLink": async (clicked: unknown) => copyLink(...(await selectedIn(clicked))),
    "merciLens.openLink": () => openPastedLink(parts),
    "merciLens.showReading": () => panel.show("read"),
    "merciLens.scoreText": () => scoreText(parts, selectedText()),
    "merciLens.exportReport": async (row?: Partial<Row>) =>
      !row?.run && isComparisonInFront(parts) ? boards.compare.exportReport() : exporter.report([await runOf(row)]),
    "merciLens.exportTable": async (row?: Partial<Row>) => {
      const run = await runOf(row);
      await exporter.table(run, panel.queryFor(run));
    },
  };
}

function inspectorActions(parts: Parts): Required<InspectorActions> {
  const { navigator, runs, viewSettings, exporter, modelSetup, seen, panel, boards } = parts;
  return {
    openTrace: ({ trace, range }, address) =>
      navigator.openTrace(trace === address.trace ? address : { run: address.run, trace }, range),
    openPlaces: ({ places }, { run }) => navigator.openPlaces(run, places),
    openGroup: ({ group }, { run }) => navigator.openGroup(run, group),
    try: ({ change }) => viewSettings.attempt(change),
    reset: () => viewSettings.reset(),
    save: () => viewSettings.save(),
    display: ({ change }) => viewSettings.show(change),
    edit: async (_, address) => editTrace(parts, await runs.locate(address)),
    addNote: async (_, address) => addNote(parts, ...(await navigator.selected(address))),
    editNote: ({ note }, { run }) => editNote(parts, pathsOf(run), note),
    deleteNote: ({ note }, { run }) => deleteNote(parts, pathsOf(run), note),
    copyLink: async (_, address) => copyLink(...(await navigator.selected(address))),
    showOverview: (_, { run }) => boards.overview.show([run]),
    followPrompt: async (_, address) =>
      boards.overview.show([address.run], { prompt: (await runs.locate(address)).group.prompt }),
    score: (_, { run }) => score(parts, pathsOf(run)),
    async startSeen(_, address) {
      const subject = await runs.locate(address);
      seen.allow(subject, await modelSetup.scorerChoiceOf(subject));
      return panel.lookUpCursor();
    },
    openVisit: ({ row }) => seen.openVisit(row),
    exportReport: (_, { run }) => exporter.report([run]),
    exportTable: (_, { run }, { query }) => exporter.table(run, query),
    exportChart: ({ name, svg }, { run }) => exporter.text(`${stemOfRun(run)}-${name}.svg`, svg),
  };
}

/** Everything that a user can ask for, by a command or in the panel. */
export function registerCommands(parts: Parts): vscode.Disposable {
  parts.panel.actions = inspectorActions(parts);
  parts.messages.attempt(offerToResume(parts));
  return vscode.Disposable.from(
    vscode.window.registerUriHandler({ handleUri: (uri) => parts.messages.attempt(openUri(parts, uri)) }),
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
