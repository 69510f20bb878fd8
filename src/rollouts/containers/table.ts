import { isUtf8 } from "node:buffer";
import { parse, type CsvError } from "csv-parse";
import { UserError } from "../../common/errors";
import { counted, excerpt } from "../../common/text";
import { MAX_RECORD_BYTES, TOO_LARGE } from "./limits";
import { keyForm } from "../fields/paths";
import { textCell, valueCell } from "./cells";
import { isText, linesFrom, NOT_UTF8, type Content, type ReadOptions, type ReadRecord } from "./record";
import type { Source } from "./source";
import { CSV_OPTIONS, isBlank, type TableShape } from "./table-shape";

/** Cells are bytes until their row is whole; null stands for rows that broken quotes have run together. */
type Row = { cells: Buffer[] | null; first: number; last: number; unfinished?: boolean };

const SUMMARY_LABEL = /^\s*(?:(?:grand |sub)?totals?|sum|average|mean):?\s*$/i;

const breaksIn = (bytes: Buffer): number => bytes.toString("latin1").match(/\r\n?|\n/g)?.length ?? 0;

/** Lines are counted here, because csv-parse counts a CRLF inside quotes as two. */
async function* rowsOf(source: Source, delimiters: string[], following: boolean): AsyncGenerator<Row> {
  const rows: Row[] = [];
  let unread: Buffer[] = [];
  let [fed, consumed, line] = [0, 0, 1];
  let fault: CsvError | undefined;
  const advance = (end: number): Buffer => {
    const bytes = unread.length === 1 ? unread[0]! : Buffer.concat(unread);
    const passed = bytes.subarray(0, end - consumed);
    [unread, consumed] = [[bytes.subarray(passed.length)], end];
    line += breaksIn(passed);
    return passed;
  };
  const parser = parse({
    ...{ ...CSV_OPTIONS, delimiter: delimiters, encoding: null, skip_records_with_error: true },
    on_skip: (error) => void (fault = error),
    on_record: (record, { bytes }) => {
      const cells = record as unknown as Buffer[];
      const start = line;
      const isEnded = /[\r\n]/.test(advance(bytes).subarray(-1).toString());
      const last = line - Number(isEnded);
      const first = last - cells.reduce((count, cell) => count + breaksIn(cell), 0);
      if (fault) rows.push({ cells: null, first: start, last: first - 1 });
      rows.push({ cells, first, last, unfinished: !isEnded && (following || source.cut !== undefined) });
      fault = undefined;
      return null;
    },
  });
  for await (const chunk of source.chunks) {
    unread.push(chunk);
    fed += chunk.length;
    await new Promise((resolve) => parser.write(chunk, resolve));
    yield* rows.splice(0);
    if (fed - consumed > MAX_RECORD_BYTES) throw new UserError(`${source.path}, line ${line}: ${TOO_LARGE}.`);
  }
  await new Promise((resolve) => parser.end(resolve));
  yield* rows;
  if (!fault) return;
  const first = line;
  advance(fed);
  yield { cells: null, first, last: line - 1, unfinished: fault.code === "CSV_QUOTE_NOT_CLOSED" };
}

function headerOf(cells: string[], place: string): string[] {
  const names = cells.map((cell) => cell.trim());
  const forms = names.map(keyForm);
  const twice = names.find((name, at) => name !== "" && forms.indexOf(forms[at]!) < at);
  if (twice) throw new UserError(`${place}: two columns are named "${excerpt(twice, 40)}". Rename one.`);
  return names;
}

/** CSV and its kin. An empty cell is no value, except that a response may be empty. */
export async function* readTable(
  source: Source,
  { delimiters, titleRows, mark }: TableShape,
  { columns, following = false, withEmptyCells }: ReadOptions,
): AsyncGenerator<ReadRecord> {
  // Where every line break is a CRLF, those inside the cells were converted with the rest.
  const isConverted = !/(?<!\r)\n/.test(source.head.toString("latin1"));
  let header: string[] | undefined;
  let [above, position] = [0, 0];

  function contentOf(cells: string[], names: string[]): Content {
    const needed = names.findLastIndex((name) => name !== "") + 1;
    if (cells.length < needed || !cells.slice(names.length).every(isBlank)) {
      return { problem: `it has ${counted(cells.length, "cell")}, and the header has ${names.length}` };
    }
    const hasResponse = names.some((name, at) => columns?.response.has(keyForm(name)) && !isBlank(cells[at] ?? ""));
    // It would otherwise pass for an empty response with a very large reward.
    if (!hasResponse && SUMMARY_LABEL.test(cells.find((cell) => !isBlank(cell))!)) {
      return { problem: "it sums up other rows, and is no trace" };
    }
    const entries = names.flatMap((name, at): [string, unknown][] => {
      const [cell = "", form] = [cells[at], keyForm(name)];
      if (isBlank(cell) && !withEmptyCells && !columns?.response.has(form)) return [];
      return [[name || `column ${at + 1}`, columns?.text.has(form) ? textCell(cell) : valueCell(cell, mark)]];
    });
    return { record: Object.fromEntries(entries) };
  }

  for await (const row of rowsOf(source, delimiters, following)) {
    if (above++ < titleRows) continue;
    const place = linesFrom(row.first, row.cells ? 0 : row.last);
    const cells = row.cells?.map((cell) => (isConverted ? String(cell).replaceAll("\r\n", "\n") : String(cell)));
    let content: Content;
    if (row.unfinished) content = { problem: "the file ends inside this row", unfinished: true };
    else if (!cells)
      content = { problem: "a quote is out of place: put the cell in quotes, and double those inside it" };
    else if (!row.cells!.every((cell) => (header ? isUtf8(cell) : isText(cell)))) content = { problem: NOT_UTF8 };
    else if (cells.every(isBlank)) continue;
    else if (!header) {
      header = headerOf(cells, `${source.path}, ${place}`);
      continue;
    } // Files that were joined have the header again.
    else if (header.every((name, at) => name === cells[at]?.trim())) continue;
    else content = contentOf(cells, header);
    if (!header && !row.unfinished && "problem" in content) {
      throw new UserError(`${source.path}, ${place}, which should be the header: ${content.problem}.`);
    }
    yield { place, position: ++position, ...content };
  }
}
