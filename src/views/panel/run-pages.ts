import { compact, decimal, excerpt } from "../../common/text";
import { BASIS_NAMES, findingsOf } from "../../inspect/findings";
import { columnsOf, queryTable, ROW_FILTERS, type Cell } from "../../inspect/table";
import { groupTitle } from "../../runs/notes";
import { groupHolding, type Run } from "../../runs/run";
import type { Subject } from "../subject";
import { TABLE_PAGE_ROWS, type Pages, type View } from "./protocol";

const CASES_LISTED = 3;
const MAX_POINTS = 3000;

export function traceTitle(run: Run, index: number): string {
  const group = groupHolding(run, index)!;
  return `${groupTitle(group)}, trace ${group.traces.findIndex((trace) => trace.index === index) + 1}`;
}

export function findingsPage({ run, lens }: Pick<Subject, "run" | "lens">): Pages["findings"] {
  const { basis, findings } = findingsOf(run, lens.settings);
  return {
    basis: BASIS_NAMES[basis],
    findings: findings.map(({ cases, ...finding }) => ({
      ...finding,
      caseCount: cases.length,
      cases: cases.slice(0, CASES_LISTED).map((one) => ({ ...one, label: traceTitle(run, one.trace) })),
    })),
  };
}

function shown(cell: Cell, places: number | undefined): string {
  if (typeof cell === "string") return excerpt(cell, 24);
  if (Number.isInteger(cell) && places === undefined) return String(cell);
  return places === undefined ? compact(cell) : decimal(cell, places);
}

export function tablePage({ run, lens }: Subject, { query, offset: wanted }: View): Pages["table"] {
  const columns = columnsOf(run, lens);
  const rows = queryTable(run, lens, query);
  const offset = wanted < rows.length ? wanted : 0;
  const pointStride = Math.max(1, Math.ceil(rows.length / MAX_POINTS));
  const filters = Object.entries(ROW_FILTERS).map(([value, [text]]) => ({ value, text }));
  if (!filters.some(({ value }) => value === query.filter)) {
    const finding = findingsOf(run, lens.settings).findings.find(({ kind }) => kind === query.filter);
    filters.push({ value: query.filter, text: finding?.title ?? "A finding that is gone" });
  }
  return {
    columns: columns.map(({ key, heading }) => ({ key, heading })),
    filters,
    rows: rows.slice(offset, offset + TABLE_PAGE_ROWS).map((row) => ({
      trace: row.trace.index,
      cells: columns.map(({ cell, places }) => shown(cell(row), places)),
    })),
    offset,
    total: rows.length,
    points: rows
      .filter((_, index) => index % pointStride === 0)
      .flatMap(({ trace: { index, number, scored, reward, right }, group }) =>
        scored
          ? [
              {
                trace: index,
                length: scored.length,
                bonus: scored.bonus,
                reward,
                right,
                label: `${groupTitle(group)}, trace ${number}`,
              },
            ]
          : [],
      ),
    pointStride,
  };
}
