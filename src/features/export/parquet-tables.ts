/** A run's tables as Parquet files. The names of their columns are part of the public contract. */
import { asyncBufferFromFile, parquetMetadataAsync } from "hyparquet";
import { ByteWriter, ParquetWriter, schemaFromColumnData, type BasicType } from "hyparquet-writer";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeTogether, type Content } from "../../common/files";
import type { ServedRun } from "../served-run";
import type { Settings } from "../../method/settings";
import type { SummarisedGroup } from "../overview/group-summary";
import type { StepFigures } from "../overview/overview";
import { SPAN_COLUMNS, spanRows, TOKEN_COLUMNS, tokenRows } from "./token-tables";
import {
  columnNameOf,
  columnsNamingGroup,
  stepTypeOf,
  traceTableOf,
  type Column,
  type TableTrace,
} from "./trace-table";

const ROWS_AT_ONCE = { plain: 50_000, withText: 2000 };

const FIRST_COLUMNS = /^(?:(?:index,)?step,(?:group,prompt_id|groups,traces)|index,(?:start,end|token),text),/;

export const tablePaths = (folder: string, withTokens = false): string[] =>
  ["traces", "groups", "steps", ...(withTokens ? ["spans", "tokens"] : [])].map((name) =>
    join(folder, `${name}.parquet`),
  );

/** Another program's file has other columns, and one of ours that pandas saved again has another writer. */
async function isOurTable(path: string): Promise<boolean> {
  try {
    const { created_by: writer, schema } = await parquetMetadataAsync(await asyncBufferFromFile(path));
    const columns = schema.slice(1).map(({ name }) => `${name},`);
    return writer === "hyparquet" && FIRST_COLUMNS.test(columns.join(""));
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
  rows: Iterable<Row>,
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
  const waiting: Row[] = [];
  const write = (): void => void file.write({ columnData: dataOf(waiting.splice(0)), rowGroupSize: atOnce });
  for (const row of rows) {
    if (waiting.push(row) < atOnce) continue;
    write();
    yield written();
  }
  if (waiting.length > 0) write();
  void file.finish();
  yield written();
}

interface TableRequest {
  settings: Settings;
  folder: string;
  withText?: boolean | undefined;
  withTokens?: boolean | undefined;
}

export async function writeTables(
  { settings, folder, withText = false, withTokens = false }: TableRequest,
  served: ServedRun,
): Promise<void> {
  const { run, overview, traces, columns: traceColumns } = await traceTableOf(settings, served);
  const courses = new Map(overview.prompts.map((course) => [course.prompt, course]));
  const stepType = stepTypeOf(overview);
  const responseOf = ({ row, group }: TableTrace): string =>
    run.load(group, { inPassing: true }).traces[row.number - 1]!.trace.response;
  if (withText) traceColumns.push(["response", "STRING", responseOf]);

  const groupColumns: Column<SummarisedGroup>[] = [
    ...columnsNamingGroup(overview),
    ["prompt", "STRING", ({ group }) => courses.get(group.prompt)!.text],
    ["traces", "INT32", ({ summary }) => summary.size],
    ["commonest_answer", "STRING", ({ summary }) => summary.commonest?.[0]],
    ["collapsed_at", stepType, ({ group }) => courses.get(group.prompt)!.collapse?.step],
    ...overview.curves.map(({ key, of }): Column<SummarisedGroup> => [
      columnNameOf(key),
      "DOUBLE",
      ({ summary }) => of(summary),
    ]),
  ];
  const stepColumns: Column<StepFigures>[] = [
    ["step", stepType, ({ step }) => step],
    ["groups", "INT32", ({ groups }) => groups.length],
    ["traces", "INT32", (step) => step.traces],
    ...overview.curves.map(({ key }): Column<StepFigures> => [
      columnNameOf(key),
      "DOUBLE",
      ({ values }) => values[key],
    ]),
  ];
  const tables = [
    parquetOf(traces, traceColumns, withText ? ROWS_AT_ONCE.withText : ROWS_AT_ONCE.plain),
    parquetOf(overview.groups, groupColumns),
    parquetOf(overview.steps, stepColumns),
    ...(withTokens
      ? [parquetOf(spanRows(run, settings), SPAN_COLUMNS), parquetOf(tokenRows(run, settings), TOKEN_COLUMNS)]
      : []),
  ];
  const files: [string, Content | null][] = [];
  for (const [at, path] of tablePaths(folder, true).entries()) {
    // An earlier export's spans and tokens would no longer fit the other tables.
    if (tables[at] ?? (await isOurTable(path))) files.push([path, tables[at] ?? null]);
  }
  return writeTogether(files);
}
