import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../common/errors";
import { writeAtomically } from "../../common/files";
import { withShortPaths } from "../../common/short-path";
import type { Comparison } from "../compare/comparison";
import { sourceOf } from "../compare/digest";
import { labelsOf } from "../compare/labels";
import { matchTrials } from "../farming/trials";
import { phraseChanges } from "../phrases/phrase-changes";
import type { ServedRun } from "../served-run";
import type { SettingsInUse } from "../what-if/changes";
import { distinct, known, sum } from "../../method/statistics";
import { placeNotes, type Note } from "../notes/note";
import { groupSummaries } from "../overview/group-summary";
import { examplesOf } from "../overview/events/examples";
import { eventsOf, usualRanges } from "../overview/events/story";
import { overviewOfRun, type Overview } from "../overview/overview";
import { sampleOfRanges, spreadOver } from "../phrases/phrase-sample";
import type { PhraseChanges } from "../phrases/phrases";
import { planOf } from "../plan/plan";
import { groupHolding, partOf, type GroupOutline, type Run } from "../../runs/run";
import type { StoredRun } from "../../runs/stored-run";
import type { Trace } from "../../rollouts/trace";
import { REPORT_DATA_ID, type ComparedRuns, type ReportData, type ReportedRun } from "./report-data";
import { changedPrompts } from "../compare/wording";
import { reportedTraces } from "./report-traces";

/** A browser holds the whole of a report in memory, several times over. */
const MEGABYTES = { most: 150, picked: 25 };
const PROMPT_CHARACTERS = 1000;
const LISTED_FIRST = 20;

export interface RunToReport extends ServedRun {
  stored: StoredRun;
  /**
   * The report holds nothing of the other groups, not even their figures. Without a choice it covers the whole run,
   * though of a large one it has only the traces that its pages point to first, and others spread over it.
   */
  chosen?: readonly GroupOutline[] | undefined;
}

interface ReportRequest {
  inUse: SettingsInUse;
  out: string;
  /** For each run. */
  notes: Note[][];
  compared?: ComparedRuns | undefined;
}

function tracesPointedTo({ comparison, changes }: ComparedRuns, side: number): number[] {
  const changed = changedPrompts(comparison).map(({ accuracy }) => accuracy!);
  const lists = [known(comparison.broken), changed, comparison.byPrompt, comparison.noveltyMoved];
  return [
    ...lists.flatMap((list) => list.slice(0, LISTED_FIRST).map(({ traces }) => traces[side]!)),
    ...examplesIn(changes, [side]),
  ];
}

function examplesIn(changes: PhraseChanges | null, sides: readonly number[]): number[] {
  const examples = changes ? [...changes.rising, ...changes.falling].flatMap((phrase) => phrase.examples) : [];
  return examples.filter(({ side }) => sides.includes(side)).map(({ trace }) => trace);
}

function pickGroups(stored: StoredRun, run: Run, { prompts, pay }: Overview, pointedTo: number[]): GroupOutline[] {
  const collapsed = prompts.filter(({ collapse }) => collapse).sort((a, b) => a.collapse!.step - b.collapse!.step);
  const aroundOnsets = collapsed.slice(0, LISTED_FIRST).flatMap(({ visits, collapse }) => {
    const at = visits.findIndex(({ group }) => group.step === collapse!.step);
    return visits.slice(at - 1, at + 1).map(({ group }) => group);
  });
  const listed = [...pointedTo, ...(pay?.phrases.map(({ trace }) => trace) ?? [])].map((trace) =>
    groupHolding(run, trace)!,
  );
  let room = MEGABYTES.picked * 1e6;
  const fitting = (groups: readonly GroupOutline[]): GroupOutline[] =>
    groups.filter((group, at) => (room -= stored.bytesOf(group)) >= 0 || at === 0);
  const first = fitting(distinct([...aroundOnsets, ...listed]));
  return distinct([...first, ...fitting(spreadOver(run.groups, (run.groups.length * room) / stored.bytes))]);
}

function tracesIn(run: Run, groups: readonly GroupOutline[]): { traces: Trace[]; places: number[] } {
  const all = groups.flatMap((group) => run.load(group).traces).sort((a, b) => a.index - b.index);
  return { traces: reportedTraces(all.map(({ trace }) => trace)), places: all.map(({ index }) => index) };
}

async function reportedRun(served: RunToReport, side: number, request: ReportRequest): Promise<ReportedRun> {
  await served.whole();
  const [{ stored, chosen }, { settings }] = [served, request.inUse];
  const { run } = stored;
  const [name, source, rightRule] = [run.name, sourceOf(run), run.rightRule()];
  const megabytes = (chosen ? sum(chosen.map((group) => stored.bytesOf(group))) : stored.bytes) / 1e6;
  if (chosen && megabytes > MEGABYTES.most) {
    throw new UserError(
      `The chosen traces of ${name} take ${Math.round(megabytes)} MB, and a report holds at most ${MEGABYTES.most}. Choose fewer.`,
    );
  }
  const placed = placeNotes(run, request.notes[side]!);
  const notesAt = (places: readonly number[]): Note[] => places.flatMap((place) => placed.get(place) ?? []);
  if (megabytes <= MEGABYTES.most) {
    const { traces, places } = tracesIn(run, chosen ?? run.groups);
    const trials = matchTrials(partOf(run, chosen ?? run.groups), served.trials?.()).map(([trial]) => trial);
    return { name, source, rightRule, traces, trials, notes: notesAt(places), isPart: traces.length < run.size };
  }

  await served.summarise({ summaries: groupSummaries, settings });
  const overview = overviewOfRun(run, settings);
  const ranges = usualRanges(overview);
  const changes = ranges && (await phraseChanges(sampleOfRanges(overview, ranges), served, served));
  const noted = [...placed.keys()].map((trace) => groupHolding(run, trace)!);
  const aroundEvents = eventsOf(overview)
    .flatMap((event) => known(examplesOf(overview, event, served.tracesOf)))
    .map(({ trace }) => trace.index);
  const compared = request.compared ? tracesPointedTo(request.compared, side) : [];
  const picked = pickGroups(stored, run, overview, [...aroundEvents, ...compared, ...examplesIn(changes, [0, 1])]);
  const { traces, places } = tracesIn(run, distinct([...noted, ...picked]));
  const prompts = { keys: run.prompts.keys.map((key) => key.slice(0, PROMPT_CHARACTERS)), labels: run.prompts.labels };
  const groups = overview.groups.map(({ group, summary }) => ({ group: { ...group, label: null }, summary }));
  const whole = { places, prompts, groups, changes, plan: await planOf(settings, served) };
  return { name, source, rightRule, traces, notes: notesAt(places), whole };
}

function withoutPaths({ cautions, ...comparison }: Comparison): Comparison {
  return {
    ...comparison,
    names: comparison.labels,
    cautions: cautions.map((caution) => ({ ...caution, text: withShortPaths(caution.text) })),
  };
}

function allowed(inline: string): string {
  return `'sha256-${createHash("sha256").update(inline).digest("base64")}'`;
}

/** Writes one HTML file that needs nothing else, and whose policy lets it fetch nothing. Gives what it holds of each run. */
export async function writeReport(request: ReportRequest, ...served: RunToReport[]): Promise<ReportedRun[]> {
  const { inUse, out, compared } = request;
  const runs: ReportedRun[] = [];
  for (const [side, run] of served.entries()) runs.push(await reportedRun(run, side, request));
  // The bundles lie side by side.
  const [script, style] = ["report.js", "report.css"].map((name) => readFileSync(join(__dirname, name), "utf8")) as [
    string,
    string,
  ];
  const trial = inUse.settings === inUse.saved ? {} : inUse.settings;
  // A report is passed on, and whole paths are no business of its readers.
  const labels = runs.length === 2 ? labelsOf([runs[0]!.source!, runs[1]!.source!]) : [];
  const data: ReportData = {
    runs: runs.map((run, side) => ({ ...run, source: labels[side] })),
    settings: inUse.saved,
    trial,
    compared:
      compared && runs.some(({ whole }) => whole)
        ? { ...compared, comparison: withoutPaths(compared.comparison) }
        : undefined,
  };
  // The toolkit tries out an empty style element.
  const policy = `default-src 'none'; script-src ${allowed(script)}; style-src ${allowed(style)} ${allowed("")}; font-src data:; base-uri 'none'; form-action 'none'`;
  await writeAtomically(out, [
    `<!doctype html>\n<html lang="en"><head><meta charset="utf-8">`,
    `<meta http-equiv="Content-Security-Policy" content="${policy}">`,
    `<meta name="viewport" content="width=device-width, initial-scale=1"><title>Merci Lens</title>`,
    `<style>${style}</style></head><body>`,
    `<script type="application/json" id="${REPORT_DATA_ID}">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>`,
    `<script>${script}</script></body></html>\n`,
  ]);
  return runs;
}
