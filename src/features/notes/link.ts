/** The query of a link into the editor. A report's address has the same after its #. */
import type { Spot } from "./spot";

export interface Link extends Spot {
  /** The run's files. A report has only a label, and only where it compares two runs. */
  runs: string[];
}

export const EXTENSION_ID = "merci-lens.merci-lens";

export function queryOf({ runs, step, group, trace, checksum, span }: Link): string {
  const fields = { step, group, trace, checksum, span: span && `${span.start}-${span.end}` };
  const query = new URLSearchParams(runs.map((run): [string, string] => ["run", run]));
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) query.append(name, String(value));
  return query.toString().replaceAll("%2F", "/");
}

/** `scheme` is the editor's, such as "vscode". The editor decodes a link once before it hands it over. */
export const editorLink = (scheme: string, link: Link): string =>
  `${scheme}://${EXTENSION_ID}/trace?${queryOf(link).replaceAll("%", "%25")}`;

/** Null for a query that names no trace. */
export function linkIn(text: string): Link | null {
  const query = new URLSearchParams(text);
  const [step, group, trace] = [query.get("step"), query.get("group"), query.get("trace") ?? ""];
  if (group === null || !/^[1-9]\d*$/.test(trace)) return null;
  const [start = 0, end = 0] =
    /^(\d+)-(\d+)$/
      .exec(query.get("span") ?? "")
      ?.slice(1)
      .map(Number) ?? [];
  return {
    runs: query.getAll("run"),
    step: step === null ? undefined : Number(step),
    group,
    trace: Number(trace),
    checksum: query.get("checksum") ?? undefined,
    span: start < end ? { start, end } : undefined,
  };
}
