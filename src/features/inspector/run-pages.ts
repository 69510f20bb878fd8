import { compact, decimal, percentOrUnder, shortName } from "../../common/text";
import type { SettingsInUse } from "../what-if/changes";
import { describeEffects, findingsOf } from "../findings";
import { casesIn } from "../findings/in-traces";
import { markOf } from "../../runs/outcome/right-rule";
import { surveyOf } from "../table/survey";
import { columnsOf, prepareQuery, queryTable, ROW_FILTERS, type Cell } from "../table/table";
import type { Settings } from "../../method/settings";
import { distinct } from "../../method/statistics";
import { placeNotes, tagsOf, type Note } from "../notes/note";
import { groupTitle } from "../../runs/labels";
import { mergeProvenance, type Provenance } from "../../runs/provenance";
import { groupHolding, type GroupOutline, type Run } from "../../runs/run";
import { TABLE_PAGE_ROWS, type Page, type PageName, type Pages, type View } from "./protocol";

const CASES_LISTED = 3;
const MAX_POINTS = 3000;

function traceTitle(run: Run, index: number): string {
  const group = groupHolding(run, index)!;
  return `${groupTitle(group)}, trace ${group.members.indexOf(index) + 1}`;
}

export function findingsPage(run: Run, settings: Settings): Pages["findings"] {
  const found = findingsOf(run, settings);
  return {
    aboutEffects: describeEffects(found),
    isScored: run.groups.some(({ scored }) => scored > 0),
    findings: found.findings.map(({ cases, share, ...finding }) => ({
      ...finding,
      share: share === null ? null : share === 0 ? "0%" : percentOrUnder(share),
      caseCount: cases.length,
      cases: cases
        .slice(0, CASES_LISTED)
        .map((one) => ({ ...one, label: traceTitle(run, one.trace) + (one.luck ? ", may be luck" : "") })),
    })),
  };
}

function shown(cell: Cell, places: number | undefined): string {
  if (typeof cell === "string") return shortName(cell, 24);
  if (Number.isInteger(cell) && places === undefined) return String(cell);
  return places === undefined ? compact(cell) : decimal(cell, places);
}

function tablePage(
  run: Run,
  inUse: SettingsInUse,
  { query, offset: wanted }: View,
  notes: readonly Note[],
): Pages["table"] {
  const columns = columnsOf(run, inUse, notes);
  const rows = queryTable(run, inUse, query, notes);
  const offset = wanted < rows.length ? wanted : 0;
  const pointStride = Math.max(1, Math.ceil(rows.length / MAX_POINTS));
  const tags = distinct([...tagsOf(notes), ...(query.filter.startsWith("#") ? [query.filter] : [])]);
  const filters = [
    ...Object.entries(ROW_FILTERS).map(([value, [text]]) => ({ value, text })),
    ...tags.map((tag) => ({ value: tag, text: `Tagged ${tag}` })),
  ];
  if (!filters.some(({ value }) => value === query.filter)) {
    const finding = findingsOf(run, inUse.settings).findings.find(({ kind }) => kind === query.filter);
    filters.push({ value: query.filter, text: finding?.title ?? "A finding that is gone" });
  }
  return {
    columns: columns.map(({ key, heading, meaning }) => ({ key, heading, meaning })),
    filters,
    rows: rows.slice(offset, offset + TABLE_PAGE_ROWS).map((row) => ({
      trace: row.index,
      cells: columns.map((column) => column.shown?.(row) ?? shown(column.cell(row), column.places)),
    })),
    offset,
    total: rows.length,
    points: rows
      // One from each stretch, at a place that moves on: a fixed one could be the same trace of every group.
      .filter((_, index) => index % pointStride === Math.floor(index / pointStride) % pointStride)
      .flatMap(({ index, trace, trace: { number, length, bonus, reward }, group }) =>
        bonus === null
          ? []
          : [
              {
                trace: index,
                length: length!,
                bonus,
                reward,
                right: markOf(trace),
                label: `${groupTitle(group)}, trace ${number}`,
              },
            ],
      ),
    pointStride,
  };
}

function notesPage(run: Run, notes: readonly Note[]): Pages["notes"] {
  const rows = [...placeNotes(run, notes)].flatMap(([trace, own]) =>
    own.map((note) => ({ trace, label: traceTitle(run, trace), note })),
  );
  return { rows, elsewhere: notes.length - rows.length };
}

/** A page about a whole run, which is worked out where the run is held. */
export interface RunPage {
  page: Page;
  /** Left out where it would take a pass over the run that the page has no other use for. */
  provenance?: Provenance;
}

const RUN_PAGES = ["findings", "table", "notes"] as const;
export type RunPageName = (typeof RUN_PAGES)[number];

export function isAboutRun(page: PageName): page is RunPageName {
  return RUN_PAGES.some((name) => name === page);
}

/** Does one group's part of the work, so that a caller can pause between groups. */
export function preparePage(run: Run, group: GroupOutline, inUse: SettingsInUse, { page, query }: View): void {
  if (page === "table") return prepareQuery(run, group, inUse, query);
  surveyOf(run, group, inUse.settings);
  casesIn(run, group, inUse.settings);
}

export function runPageOf(run: Run, inUse: SettingsInUse, view: View, notes: readonly Note[] = []): RunPage {
  if (view.page === "notes") return { page: { name: "notes", content: notesPage(run, notes) } };
  return {
    page:
      view.page === "table"
        ? { name: "table", content: tablePage(run, inUse, view, notes) }
        : { name: "findings", content: findingsPage(run, inUse.settings) },
    provenance: mergeProvenance(run.groups.map((group) => surveyOf(run, group, inUse.settings).provenance)),
  };
}
