import { parse } from "csv-parse/sync";
import { greatest } from "d3-array";
import { markIn, type DecimalMark } from "../fields/numbers";
import { keyForm } from "../fields/paths";

/** What the start of a table shows about the whole. */
export interface TableShape {
  /** Where a space follows each delimiter of the header, it is no part of the cells, and there are two of these. */
  delimiters: string[];
  /** How many rows stand above the header, blank ones too. */
  titleRows: number;
  /** How many of the header's names are ones that formats use. */
  known: number;
  mark: DecimalMark | undefined;
}

export const CSV_OPTIONS = { relax_column_count: true, record_delimiter: ["\r\n", "\n", "\r"] };

const DELIMITERS = [",", "\t", ";", "|"];
const MAX_TITLE_ROWS = 20;
const SAMPLE_ROWS = 200;

export const isBlank = (cell: string): boolean => cell.trim() === "";

function shapeWith(delimiter: string, head: Buffer, text: ReadonlySet<string>): TableShape & { width: number } {
  const options = { ...CSV_OPTIONS, delimiter, relax_quotes: true, skip_records_with_error: true, to: SAMPLE_ROWS };
  const rows = parse(head, options);
  const top = rows.slice(0, MAX_TITLE_ROWS + 1);
  const knownIn = (row: string[]): number => row.filter((cell) => text.has(keyForm(cell))).length;
  const widthOf = (row: string[]): number => row.filter((cell) => !isBlank(cell)).length;
  // The first row that is about as wide as any: a title is narrower, and a header may lack the name of an index.
  const widest = Math.max(0, ...top.map(widthOf));
  const header =
    top.find((row) => knownIn(row) > 0 && 2 * widthOf(row) > widest) ??
    top.find((row) => widthOf(row) >= Math.max(widest - 1, Math.min(widest, 2), 1)) ??
    [];
  const titleRows = Math.max(0, top.indexOf(header));
  const values = rows
    .slice(titleRows + 1)
    .flatMap((row) => row.filter((_, at) => !text.has(keyForm(header[at] ?? ""))));
  const marks = [...new Set(values.flatMap((cell) => markIn(cell.trim()) ?? []))];
  const mark = marks.length === 1 ? marks[0] : undefined;
  const isSpaced = header.length > 1 && header.slice(1).every((name) => name.startsWith(" "));
  const delimiters = isSpaced ? [`${delimiter} `, delimiter] : [delimiter];
  return { delimiters, titleRows, known: knownIn(header), mark, width: widthOf(header) };
}

/** The delimiter is the one that shows a header of names we know, or else the widest header nearest the top. */
export function tableShapeOf(head: Buffer, text: ReadonlySet<string>): TableShape {
  const shapes = DELIMITERS.map((delimiter) => shapeWith(delimiter, head, text));
  return greatest(
    shapes,
    (a, b) =>
      a.known - b.known || Number(a.width > 1) - Number(b.width > 1) || b.titleRows - a.titleRows || a.width - b.width,
  )!;
}
