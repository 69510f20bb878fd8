import { csvFormatRows } from "d3-dsv";
import { excerpt, naturalOrder } from "../../common/text";
import type { Settings } from "../../method/settings";
import { analyseGroup } from "../../runs/analysis";
import { placeNotes, tagsOf, type Note } from "../notes/note";
import { groupLabel } from "../../runs/labels";
import { isWrong } from "../../runs/outcome/right-rule";
import { perGroup } from "../../runs/per-group";
import type { GroupOutline, Run } from "../../runs/run";
import { traceFiguresIn } from "../../runs/trace-figures";
import { coreOf } from "../../rollouts/chat/question";
import { TERMS } from "../../common/terms";
import { briefly, type Change, type SettingsInUse } from "../what-if/changes";
import { findingsOf } from "../findings";
import { casesIn } from "../findings/in-traces";
import { isLuckyWinner } from "../luck";
import { plainAnswerOf } from "../overview/answers";
import { componentNamesIn, surveyChanges, surveyOf, type TraceRow } from "./survey";

export type Cell = string | number | null;

export interface TableRow {
  /** Its place in the run. */
  index: number;
  trace: TraceRow;
  group: GroupOutline;
  change: Change | null;
  notes: Note[];
}

export interface Column {
  /** Its heading in CSV. */
  key: string;
  heading: string;
  meaning: string;
  /** Decimals to show. */
  places?: number | undefined;
  cell: (row: TableRow) => Cell;
  /** What the panel shows instead. */
  shown?: (row: TableRow) => string;
}

export const ROW_FILTERS = {
  all: ["All traces", () => true],
  right: ["Right", ({ trace }) => trace.right === true],
  wrong: ["Wrong", ({ trace }) => isWrong(trace)],
  paid: ["Raised by the bonus", ({ trace }) => trace.paid],
  clipped: ["Clipped", ({ trace }) => trace.clipped],
  noisy: ["With noise", ({ trace }) => trace.hasNoise],
  unscored: ["Unscored", ({ trace }) => trace.bonus === null],
  changed: ["Changed by the what-if", ({ change }) => change !== null],
  noted: ["With a note", ({ notes }) => notes.length > 0],
} satisfies Record<string, [label: string, test: (row: TableRow) => boolean]>;

export interface TableQuery {
  /** A key of ROW_FILTERS, a tag with its #, or the kind of a finding. */
  filter: string;
  search: string;
  /** A column's key; "" for the order of the run. */
  sort: string;
  descending: boolean;
}

export const WHOLE_TABLE: TableQuery = { filter: "all", search: "", sort: "", descending: false };

const matchesIn = perGroup(
  ({ traces }, sought: string) =>
    traces.map(({ trace }) =>
      [trace.response, coreOf(trace), trace.group, trace.answer].some((text) => text?.toLowerCase().includes(sought)),
    ),
  1,
);

const luckyIn = perGroup((runGroup, settings: Settings) => {
  const group = analyseGroup(runGroup, settings);
  return group.traces.map((trace) => isLuckyWinner(trace, group));
});

const isRowFilter = (filter: string): filter is keyof typeof ROW_FILTERS => Object.hasOwn(ROW_FILTERS, filter);

export const needsFindings = ({ filter }: Pick<TableQuery, "filter">): boolean =>
  !isRowFilter(filter) && !filter.startsWith("#");

/** Does one group's part of the work of a query, so that a caller can pause between groups. */
export function prepareQuery(
  run: Run,
  group: GroupOutline,
  inUse: SettingsInUse,
  { filter, search, sort }: TableQuery,
): void {
  if (sort === "may_be_luck")
    surveyOf(run, group, inUse.settings).traces.some(
      ({ isLucky }) => isLucky === null && luckyIn(run, group, inUse.settings),
    );
  surveyChanges(run, group, inUse);
  if (needsFindings({ filter })) casesIn(run, group, inUse.settings);
  if (search !== "") matchesIn(run, group, search.toLowerCase());
}

type PlainField =
  "number" | "reward" | "length" | "characters" | "bonus" | "exploration" | "gain" | "answer" | "finalAnswer";

function column(key: string, heading: string, field: PlainField, meaning: string, places?: number): Column {
  return { key, heading, meaning, places, cell: ({ trace }) => trace[field] };
}

/** The CSV has these whether the run is scored or not, since scripts read it. */
function fullColumnsOf(run: Run, inUse: SettingsInUse, notes: readonly Note[]): Column[] {
  const when = (isShown: boolean, one: Column): Column[] => (isShown ? [one] : []);
  const hasSteps = run.groups.some(({ step }) => step !== null);
  return [
    ...when(hasSteps, {
      key: "step",
      heading: "Step",
      meaning: "The training step at which the trace was sampled.",
      cell: ({ group }) => group.step,
    }),
    {
      key: "group",
      heading: "Group",
      meaning: TERMS.group,
      cell: ({ group }) => group.name,
      shown: ({ group }) => groupLabel(group, 24),
    },
    column("trace", "Trace", "number", "The trace's number in its group."),
    ...when(notes.length > 0, {
      key: "notes",
      heading: "Notes",
      meaning: TERMS.note,
      cell: (row) => row.notes.map(({ text }) => text).join(" | ") || null,
      shown: (row) => excerpt(row.notes.map(({ text }) => text).join(" | "), 24),
    }),
    ...when(inUse.settings !== inUse.saved, {
      key: "what_if",
      heading: "What-if",
      meaning: "How the settings that you are trying change this trace.",
      cell: ({ change }) => briefly(change) || null,
    }),
    column("reward", "Reward", "reward", "The reward that the trace got."),
    ...componentNamesIn(run, inUse.settings).map((name): Column => ({
      key: name,
      heading: name,
      meaning: "A part of the reward, as the file logged it.",
      cell: ({ trace }) => trace.components[name] ?? null,
    })),
    column("length", "Length", "length", "The number of tokens in the response, not counting masked ones."),
    column("bonus", "Bonus", "bonus", TERMS.bonus, 3),
    column("exploration", "Exploration", "exploration", TERMS.exploration, 2),
    column("advantage_change", "Raised by", "gain", "How much the bonus added to the advantage.", 3),
    ...traceFiguresIn("table").map(({ key, title, meaning, places }): Column => ({
      key,
      heading: title,
      meaning: `The ${meaning}`,
      places,
      cell: ({ trace }) => trace.figures[key] ?? null,
    })),
    column("answer", "Answer", "answer", "The expected answer, where the file has one."),
    {
      key: "may_be_luck",
      heading: "May be luck",
      meaning: "The trace is above its group's mean by so little that another head might put it below.",
      cell: ({ trace, group }) =>
        (trace.isLucky ?? luckyIn(run, group, inUse.settings)[trace.number - 1]) ? "yes" : null,
    },
  ];
}

/** The panel's columns. With no scores, those from the bonus would be empty, and there are no tokens to give a length. */
export function columnsOf(run: Run, inUse: SettingsInUse, notes: readonly Note[]): Column[] {
  const columns = fullColumnsOf(run, inUse, notes);
  if (run.groups.some(({ scored }) => scored > 0)) return columns;
  const slow = traceFiguresIn("table").flatMap(({ key, isSlow, needsScore }) => (isSlow || needsScore ? [key] : []));
  const empty = ["bonus", "exploration", "advantage_change", "may_be_luck", ...slow];
  const characters = column("characters", "Characters", "characters", "The length of the response, in characters.");
  const answer = column("written_answer", "Final answer", "finalAnswer", "The answer that the response gives.");
  return columns
    .filter(({ key }) => !empty.includes(key))
    .flatMap((one) => (one.key === "length" ? [characters, answer] : [one]));
}

function testFor(filter: string, run: Run, inUse: SettingsInUse): (row: TableRow) => boolean {
  if (isRowFilter(filter)) return ROW_FILTERS[filter][1];
  if (filter.startsWith("#")) return ({ notes }) => tagsOf(notes).includes(filter);
  const finding = findingsOf(run, inUse.settings).findings.find(({ kind }) => kind === filter);
  const traces = new Set(finding?.cases.map(({ trace }) => trace));
  return ({ index }) => traces.has(index);
}

/** Empty cells go last, whichever way the column is sorted. */
function compareCells(a: Cell, b: Cell, sign: number): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return sign * (typeof a === "number" && typeof b === "number" ? a - b : naturalOrder(String(a), String(b)));
}

export function queryTable(
  run: Run,
  inUse: SettingsInUse,
  { filter, search, sort, descending }: TableQuery,
  notes: readonly Note[] = [],
): TableRow[] {
  const placed = placeNotes(run, notes);
  const sought = search.toLowerCase();
  const rows = run.groups
    .flatMap((group) => {
      const changes = surveyChanges(run, group, inUse);
      const matches = search === "" ? null : matchesIn(run, group, sought);
      return surveyOf(run, group, inUse.settings)
        .traces.map((trace, at) => {
          const index = group.members[at]!;
          return { index, trace, group, change: changes[at] ?? null, notes: placed.get(index) ?? [] };
        })
        .filter(
          (row, at) => !matches || matches[at] || row.notes.some(({ text }) => text.toLowerCase().includes(sought)),
        );
    })
    .filter(testFor(filter, run, inUse))
    .sort((a, b) => a.index - b.index);
  const by = sort && columnsOf(run, inUse, notes).find(({ key }) => key === sort);
  if (!by) return rows;
  const keyed = rows.map((row) => ({ row, cell: by.shown?.(row) || by.cell(row) }));
  return keyed.sort((a, b) => compareCells(a.cell, b.cell, descending ? -1 : 1)).map(({ row }) => row);
}

/** Those that the panel has no room for. */
function csvColumnsOf(run: Run, { settings }: SettingsInUse): Pick<Column, "key" | "cell">[] {
  return [
    { key: "prompt", cell: ({ trace, group }) => surveyOf(run, group, settings).prompts[trace.prompt]! },
    { key: "advantage", cell: ({ trace }) => trace.advantage },
    { key: "shaped", cell: ({ trace }) => trace.shaped },
    { key: "final_answer", cell: ({ trace }) => plainAnswerOf(trace.finalAnswer, settings.preset) },
    { key: "written_answer", cell: ({ trace }) => trace.finalAnswer },
  ];
}

/** A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. */
function asSpreadsheetText(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  return /^[\s\p{Cc}]*[=+\-@＝＋－＠]|^[\t\r]/u.test(cell) && !/^-\d+(?:\.\d+)?$/.test(cell) ? `'${cell}` : cell;
}

const CSV_ROWS_A_PART = 500;

/** In parts to be joined by line breaks, since a large run's would not fit in one string. */
export function* csvParts(
  run: Run,
  inUse: SettingsInUse,
  query: TableQuery,
  notes: readonly Note[] = [],
): Generator<string, void, void> {
  const columns = [...fullColumnsOf(run, inUse, notes), ...csvColumnsOf(run, inUse)];
  const rows = queryTable(run, inUse, query, notes);
  yield csvFormatRows([columns.map(({ key }) => asSpreadsheetText(key))]);
  for (let from = 0; from < rows.length; from += CSV_ROWS_A_PART) {
    yield csvFormatRows(
      rows.slice(from, from + CSV_ROWS_A_PART).map((row) => columns.map(({ cell }) => asSpreadsheetText(cell(row)))),
    );
  }
}

export function tableAsCsv(run: Run, inUse: SettingsInUse, query: TableQuery, notes?: readonly Note[]): string {
  return [...csvParts(run, inUse, query, notes)].join("\n");
}
