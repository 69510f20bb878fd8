import { csvFormatRows } from "d3-dsv";
import { naturalOrder } from "../common/text";
import { NOISE_KINDS } from "../merci/noise/marks";
import { rememberLast } from "../merci/remember";
import { advantageGain, analyseGroup, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import type { Run } from "../runs/run";
import { promptTextOf, type Trace } from "../traces/trace";
import { briefly, changesIn, isPaid, type Change, type Lens } from "./changes";
import { findingsOf } from "./findings";

export type Cell = string | number | null;

export interface TableRow {
  trace: TraceAnalysis;
  group: GroupAnalysis;
  change: Change | null;
}

export interface Column {
  /** Its heading in CSV. */
  key: string;
  heading: string;
  /** Decimals to show. */
  places?: number;
  cell: (row: TableRow) => Cell;
}

export const ROW_FILTERS = {
  all: ["All traces", () => true],
  right: ["Right", ({ trace }) => trace.right === true],
  wrong: ["Wrong", ({ trace }) => trace.right === false],
  paid: ["Raised by the bonus", ({ trace }) => isPaid(trace)],
  clipped: ["Clipped", ({ trace }) => trace.shaping?.clipped === true],
  noisy: ["With noise", ({ trace }) => Boolean(noiseShare(trace))],
  unscored: ["Unscored", ({ trace }) => !trace.scored],
  changed: ["Changed by the what-if", ({ change }) => change !== null],
} satisfies Record<string, [label: string, test: (row: TableRow) => boolean]>;

export interface TableQuery {
  /** A key of ROW_FILTERS, or the kind of a finding. */
  filter: string;
  search: string;
  /** A column's key; "" for the order of the run. */
  sort: string;
  descending: boolean;
}

export const WHOLE_TABLE: TableQuery = { filter: "all", search: "", sort: "", descending: false };

/** The share of tokens that any noise rule marks, whatever their decision. */
function noiseShare({ scored }: TraceAnalysis): number | null {
  if (!scored) return null;
  const marked = scored.decisions.filter(
    (decision, token) => decision !== "masked" && NOISE_KINDS.some((kind) => scored.noise[kind][token]),
  );
  return marked.length / (scored.length || 1);
}

/** Numbers that ride along under a reward-like name, alone or in an object such as `rewards`. */
export function rewardComponents(trace: Trace): [string, number][] {
  return Object.entries(trace)
    .filter(([key]) => key !== "reward" && /reward|score/i.test(key))
    .flatMap(([key, value]): [string, unknown][] =>
      typeof value === "object" && value && !Array.isArray(value)
        ? Object.entries(value).map(([part, amount]) => [`${key}.${part}`, amount])
        : [[key, value]],
    )
    .filter((entry): entry is [string, number] => typeof entry[1] === "number");
}

const componentNames = rememberLast((run: Run) => [
  ...new Set(run.traces.flatMap(({ trace }) => rewardComponents(trace).map(([name]) => name))),
]);

export function columnsOf(run: Run, lens: Lens): Column[] {
  const when = (wanted: boolean, column: Column): Column[] => (wanted ? [column] : []);
  return [
    ...when(
      run.groups.some(({ step }) => step !== null),
      { key: "step", heading: "Step", cell: ({ group }) => group.step },
    ),
    { key: "group", heading: "Group", cell: ({ group }) => group.name },
    { key: "trace", heading: "#", cell: ({ trace }) => trace.number },
    ...when(lens.settings !== lens.saved, {
      key: "what_if",
      heading: "What-if",
      cell: ({ change }) => briefly(change) || null,
    }),
    { key: "reward", heading: "Reward", cell: ({ trace }) => trace.reward },
    ...componentNames(run).map((name): Column => ({
      key: name,
      heading: name,
      cell: ({ trace }) => rewardComponents(trace.trace).find(([other]) => other === name)?.[1] ?? null,
    })),
    { key: "length", heading: "Length", cell: ({ trace }) => trace.scored?.length ?? null },
    { key: "bonus", heading: "Bonus", places: 3, cell: ({ trace }) => trace.scored?.bonus ?? null },
    { key: "exploration", heading: "Explor.", places: 2, cell: ({ trace }) => trace.exploration },
    {
      key: "advantage_change",
      heading: "Δ adv.",
      places: 3,
      cell: ({ trace }) => advantageGain(trace),
    },
    { key: "noise_share", heading: "Noise", places: 2, cell: ({ trace }) => noiseShare(trace) },
    { key: "answer", heading: "Answer", cell: ({ trace }) => trace.trace.answer ?? null },
  ];
}

function testFor(filter: string, run: Run, lens: Lens): (row: TableRow) => boolean {
  if (Object.hasOwn(ROW_FILTERS, filter)) return ROW_FILTERS[filter as keyof typeof ROW_FILTERS][1];
  const finding = findingsOf(run, lens.settings).findings.find(({ kind }) => kind === filter);
  const traces = new Set(finding?.cases.map(({ trace }) => trace));
  return ({ trace }) => traces.has(trace.index);
}

/** Empty cells go last, whichever way the column is sorted. */
function compareCells(a: Cell, b: Cell, sign: number): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return sign * (typeof a === "number" && typeof b === "number" ? a - b : naturalOrder(String(a), String(b)));
}

export function queryTable(run: Run, lens: Lens, { filter, search, sort, descending }: TableQuery): TableRow[] {
  const sought = search.toLowerCase();
  const holdsSought = ({ trace: { trace } }: TableRow): boolean =>
    [trace.response, promptTextOf(trace), trace.group, trace.answer].some((text) =>
      text?.toLowerCase().includes(sought),
    );
  const rows = run.groups
    .flatMap((runGroup) => {
      const [group, changes] = [analyseGroup(runGroup, lens.settings), changesIn(runGroup, lens)];
      return group.traces.map((trace, index) => ({ trace, group, change: changes[index] ?? null }));
    })
    .filter(testFor(filter, run, lens))
    .filter((row) => sought === "" || holdsSought(row))
    .sort((a, b) => a.trace.index - b.trace.index);
  const column = columnsOf(run, lens).find(({ key }) => key === sort);
  if (!column) return rows;
  const keyed = rows.map((row) => ({ row, cell: column.cell(row) }));
  return keyed.sort((a, b) => compareCells(a.cell, b.cell, descending ? -1 : 1)).map(({ row }) => row);
}

/** A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. */
function asSpreadsheetText(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  return /^[\s\p{Cc}]*[=+\-@＝＋－＠]|^[\t\r]/u.test(cell) && !/^-\d+(?:\.\d+)?$/.test(cell) ? `'${cell}` : cell;
}

export function tableAsCsv(run: Run, lens: Lens, query: TableQuery): string {
  const columns = columnsOf(run, lens);
  const rows = queryTable(run, lens, query).map((row) => columns.map(({ cell }) => cell(row)));
  return csvFormatRows([columns.map(({ key }) => key), ...rows].map((cells) => cells.map(asSpreadsheetText)));
}
