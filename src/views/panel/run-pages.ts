import { compact, decimal, shortName } from "../../common/text";
import type { SettingsInUse } from "../../inspect/changes";
import { BASIS_NAMES, findingsOf } from "../../inspect/findings";
import { casesIn } from "../../inspect/findings/in-traces";
import { surveyOf } from "../../inspect/survey";
import { columnsOf, prepareQuery, queryTable, ROW_FILTERS, type Cell } from "../../inspect/table";
import type { Settings } from "../../merci/settings";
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
  const { basis, findings } = findingsOf(run, settings);
  return {
    basis: BASIS_NAMES[basis],
    findings: findings.map(({ cases, ...finding }) => ({
      ...finding,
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

function tablePage(run: Run, inUse: SettingsInUse, { query, offset: wanted }: View): Pages["table"] {
  const columns = columnsOf(run, inUse);
  const rows = queryTable(run, inUse, query);
  const offset = wanted < rows.length ? wanted : 0;
  const pointStride = Math.max(1, Math.ceil(rows.length / MAX_POINTS));
  const filters = Object.entries(ROW_FILTERS).map(([value, [text]]) => ({ value, text }));
  if (!filters.some(({ value }) => value === query.filter)) {
    const finding = findingsOf(run, inUse.settings).findings.find(({ kind }) => kind === query.filter);
    filters.push({ value: query.filter, text: finding?.title ?? "A finding that is gone" });
  }
  return {
    columns: columns.map(({ key, heading }) => ({ key, heading })),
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
      .flatMap(({ index, trace: { number, length, bonus, reward, right }, group }) =>
        bonus === null
          ? []
          : [{ trace: index, length: length!, bonus, reward, right, label: `${groupTitle(group)}, trace ${number}` }],
      ),
    pointStride,
  };
}

/** A page about a whole run, which is worked out where the run is held. */
export interface RunPage {
  page: Page;
  provenance: Provenance;
}

export function isAboutRun(page: PageName): page is "findings" | "table" {
  return page === "findings" || page === "table";
}

/** Does one group's part of the work, so that a caller can pause between groups. */
export function preparePage(run: Run, group: GroupOutline, inUse: SettingsInUse, { page, query }: View): void {
  if (page === "table") return prepareQuery(run, group, inUse, query);
  surveyOf(run, group, inUse.settings);
  casesIn(run, group, inUse.settings);
}

export function runPageOf(run: Run, inUse: SettingsInUse, view: View): RunPage {
  return {
    page:
      view.page === "table"
        ? { name: "table", content: tablePage(run, inUse, view) }
        : { name: "findings", content: findingsPage(run, inUse.settings) },
    provenance: mergeProvenance(run.groups.map((group) => surveyOf(run, group, inUse.settings).provenance)),
  };
}
