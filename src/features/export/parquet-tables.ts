/** A run's traces, groups and steps as Parquet files. The names of their columns are part of the public contract. */
import { asyncBufferFromFile, parquetMetadataAsync } from "hyparquet";
import { ByteWriter, ParquetWriter, schemaFromColumnData, type BasicType } from "hyparquet-writer";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeTogether } from "../../common/files";
import type { ServedRun } from "../served-run";
import { componentNamesIn, surveyOf, surveys, type TraceRow } from "../table/survey";
import type { Settings } from "../../method/settings";
import { signalsBy } from "../overview/events/measures";
import { groupSummaries, type SummarisedGroup } from "../overview/group-summary";
import { overviewOfRun, type StepFigures } from "../overview/overview";
import type { GroupOutline } from "../../runs/run";
import { traceFiguresIn } from "../../runs/trace-figures";

const ROWS_AT_ONCE = { plain: 50_000, withText: 2000 };

const SIGNAL_COLUMNS = {
  looping: "looping",
  garbled: "garbled",
  other_script: "otherScript",
  empty: "empty",
  no_answer: "noAnswer",
  cut_off: "cutOff",
  off_format: "offFormat",
  reward_disagrees: "disagrees",
} as const;

type Column<Row> = [name: string, type: BasicType, cell: (row: Row) => unknown];

export const tablePaths = (folder: string): string[] =>
  ["traces", "groups", "steps"].map((name) => join(folder, `${name}.parquet`));

/** Another program's file has other columns, and one of ours that pandas saved again has another writer. */
async function isOurTable(path: string): Promise<boolean> {
  try {
    const { created_by: writer, schema } = await parquetMetadataAsync(await asyncBufferFromFile(path));
    const columns = schema.slice(1).map(({ name }) => `${name},`);
    return writer === "hyparquet" && /^(?:index,)?step,(?:group,prompt_id|groups,traces),/.test(columns.join(""));
  } catch {
    return false;
  }
}

/** The first file that an export to this folder would replace, and that no earlier export wrote. */
export async function foreignTableIn(folder: string): Promise<string | undefined> {
  for (const path of tablePaths(folder)) if (existsSync(path) && !(await isOurTable(path))) return path;
  return undefined;
}

/** A row group at a time, so that no table is held whole. */
function* parquetOf<Row>(
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  atOnce = ROWS_AT_ONCE.plain,
): Generator<Uint8Array> {
  const dataOf = (some: readonly Row[]): { name: string; type: BasicType; nullable: true; data: unknown[] }[] =>
    columns.map(([name, type, cell]) => ({ name, type, nullable: true, data: some.map((row) => cell(row) ?? null) }));
  const writer = new ByteWriter();
  const written = (): Uint8Array => {
    const bytes = writer.getBytes().slice();
    writer.index = 0;
    return bytes;
  };
  const file = new ParquetWriter({ writer, schema: schemaFromColumnData({ columnData: dataOf([]) }) });
  for (let from = 0; from < rows.length; from += atOnce) {
    void file.write({ columnData: dataOf(rows.slice(from, from + atOnce)), rowGroupSize: atOnce });
    yield written();
  }
  void file.finish();
  yield written();
}

export async function writeTables(
  { settings, folder, withText = false }: { settings: Settings; folder: string; withText?: boolean | undefined },
  served: ServedRun,
): Promise<void> {
  await served.summarise({ summaries: surveys, settings });
  const run = await served.summarise({ summaries: groupSummaries, settings });
  const overview = overviewOfRun(run, settings);
  const courses = new Map(overview.prompts.map((course) => [course.prompt, course]));
  const stepType = overview.steps.every(({ step }) => step === null || (step | 0) === step) ? "INT32" : "DOUBLE";
  const nameOf = (key: string): string => key.replace("@", "_at_");
  const ofGroup: Column<{ group: GroupOutline }>[] = [
    ["step", stepType, ({ group }) => group.step],
    ["group", "STRING", ({ group }) => group.name],
    ["prompt_id", "INT32", ({ group }) => group.prompt + 1],
  ];

  const traces = run.groups.flatMap((group) => surveyOf(run, group, settings).traces.map((row) => ({ group, row })));
  type Traced = (typeof traces)[number];
  const column = (
    name: string,
    type: BasicType,
    of: (row: TraceRow, group: GroupOutline) => unknown,
  ): Column<Traced> => [name, type, ({ row, group }) => of(row, group)];
  const own = (name: string, type: BasicType, key: keyof TraceRow): Column<Traced> =>
    column(name, type, (row) => row[key]);
  const signals = signalsBy(overview.norms);
  const rowsOf = new Map(overview.groups.map(({ group, summary }) => [group, summary.rows]));
  const traceColumns: Column<Traced>[] = [
    ["index", "INT32", ({ group, row }) => group.members[row.number - 1]! + 1],
    ...ofGroup,
    own("trace", "INT32", "number"),
    own("correct", "BOOLEAN", "right"),
    own("answer", "STRING", "answer"),
    own("final_answer", "STRING", "finalAnswer"),
    ...(["reward", "advantage", "bonus", "exploration", "shaped"] as const).map((key) => own(key, "DOUBLE", key)),
    own("clipped", "BOOLEAN", "clipped"),
    own("length", "INT32", "length"),
    own("kept", "INT32", "kept"),
    ...traceFiguresIn("table").map(({ key }) => column(key, "DOUBLE", ({ figures }) => figures[key])),
    ...componentNamesIn(run, settings).map((name) => column(name, "DOUBLE", ({ components }) => components[name])),
    ...Object.entries(SIGNAL_COLUMNS).map(([name, signal]) =>
      column(name, "BOOLEAN", ({ number }, group) => {
        const value = signals[signal](rowsOf.get(group)!, number - 1);
        return value === null ? null : value === 1;
      }),
    ),
  ];
  const responseOf = ({ number }: TraceRow, group: GroupOutline): string =>
    run.load(group, { inPassing: true }).traces[number - 1]!.trace.response;
  if (withText) traceColumns.push(column("response", "STRING", responseOf));

  const groupColumns: Column<SummarisedGroup>[] = [
    ...ofGroup,
    ["prompt", "STRING", ({ group }) => courses.get(group.prompt)!.text],
    ["traces", "INT32", ({ summary }) => summary.size],
    ["commonest_answer", "STRING", ({ summary }) => summary.commonest?.[0]],
    ["collapsed_at", stepType, ({ group }) => courses.get(group.prompt)!.collapse?.step],
    ...overview.curves.map(({ key, of }): Column<SummarisedGroup> => [
      nameOf(key),
      "DOUBLE",
      ({ summary }) => of(summary),
    ]),
  ];
  const stepColumns: Column<StepFigures>[] = [
    ["step", stepType, ({ step }) => step],
    ["groups", "INT32", ({ groups }) => groups.length],
    ["traces", "INT32", (step) => step.traces],
    ...overview.curves.map(({ key }): Column<StepFigures> => [nameOf(key), "DOUBLE", ({ values }) => values[key]]),
  ];
  const tables = [
    parquetOf(traces, traceColumns, withText ? ROWS_AT_ONCE.withText : ROWS_AT_ONCE.plain),
    parquetOf(overview.groups, groupColumns),
    parquetOf(overview.steps, stepColumns),
  ];
  return writeTogether(tablePaths(folder).map((path, at) => [path, tables[at]!]));
}
