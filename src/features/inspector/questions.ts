import type { SettingsInUse } from "../what-if/changes";
import { casesByGroup } from "../findings/in-traces";
import { evidenceOf, groupsForVerdict } from "../luck/repeatability";
import { surveys } from "../table/survey";
import { csvParts, needsFindings, prepareQuery, type TableQuery } from "../table/table";
import type { Settings } from "../../method/settings";
import { distinct } from "../../method/statistics";
import type { Note } from "../notes/note";
import type { View } from "./protocol";
import { preparePage, runPageOf } from "./run-pages";
import { verdictOf } from "../luck/wording";
import type { ServedRun } from "../served-run";

interface Request {
  inUse: SettingsInUse;
  notes?: Note[];
}

async function surveyAll(run: ServedRun, { settings, saved }: SettingsInUse, query: TableQuery | null): Promise<void> {
  for (const one of distinct([saved, settings])) await run.summarise({ summaries: surveys, settings: one });
  if (!query || needsFindings(query)) await run.summarise({ summaries: casesByGroup, settings });
}

/** What the Inspector shows of a whole run. */
export const INSPECTOR_QUESTIONS = {
  page: async ({ view, inUse, notes }: Request & { view: View }, run: ServedRun) => {
    if (view.page === "notes") return runPageOf(await run.whole(), inUse, view, notes);
    await surveyAll(run, inUse, view.page === "table" ? view.query : null);
    return runPageOf(await run.walk((...group) => preparePage(...group, inUse, view)), inUse, view, notes);
  },

  verdict: async (settings: Settings, run: ServedRun) => {
    const groups = groupsForVerdict(await run.whole()).map(({ index }) => index);
    return verdictOf(await run.walk((...group) => evidenceOf(...group, settings), groups), settings);
  },

  csv: async ({ query, inUse, notes }: Request & { query: TableQuery }, run: ServedRun) => {
    await surveyAll(run, inUse, query);
    return [...csvParts(await run.walk((...group) => prepareQuery(...group, inUse, query)), inUse, query, notes)];
  },
};
