import { z } from "zod";
import { UserError } from "../../common/errors";
import { asPattern } from "../../common/escape";
import { coreOf } from "../../rollouts/chat/question";
import { traceTableOf, warningsOfTraces, type Column, type TableTrace } from "../export/trace-table";
import { cellsOf, partOfText, type AgentRun } from "./reply";

const EXCERPT = 240;
const USUAL_COLUMNS = [
  "index",
  "step",
  "correct",
  "unrewarded",
  "answer",
  "final_answer",
  "reward",
  "bonus",
  "characters",
];

const RANGE = z.strictObject({ min: z.number().optional(), max: z.number().optional() });
const CONDITION = z.union([z.boolean(), z.number(), z.string(), RANGE]);

export const SEARCH_QUERY = z.object({
  text: z.string().min(1).optional().describe("Text that the response or the prompt contains, in any case"),
  where: z
    .record(z.string(), CONDITION)
    .default({})
    .describe(
      'The value or range that columns must have, like {"step": {"min": 30, "max": 40}, "looping": true}. Columns include step, prompt_id, reward, advantage, bonus, characters, final_answer, and the booleans correct, unrewarded (gives the expected answer but does not count as correct), clipped, looping, garbled, cut_off, off_format and no_answer',
    ),
  sort: z.string().optional().describe("A column of numbers. With a minus, like -bonus, the highest come first"),
  offset: z.int().min(0).default(0),
  limit: z.int().min(0).max(20).default(5),
});

function meets(value: unknown, condition: z.output<typeof CONDITION>): boolean {
  if (typeof condition !== "object") return value === condition;
  return typeof value === "number" && value >= (condition.min ?? value) && value <= (condition.max ?? value);
}

export async function searchReply(
  { text, where, sort, offset, limit }: z.output<typeof SEARCH_QUERY>,
  open: AgentRun,
): Promise<object> {
  const { run, traces, columns } = await traceTableOf(open.settings, open);
  warningsOfTraces(run, open.settings).forEach(open.warn);
  /** A column that cannot match is refused or warned of, or "0 matches" would pass for a finding. */
  const cellNamed = (name: string, kind: string): Column<TableTrace>[2] => {
    const [, type, cell] = columns.find(([own]) => own === name) ?? [];
    if (!cell)
      throw new UserError(`There is no column ${name}. The columns are ${columns.map(([own]) => own).join(", ")}.`);
    const held = type === "BOOLEAN" ? "boolean" : type === "STRING" ? "string" : "number";
    if (held !== kind) throw new UserError(`The column ${name} holds ${held}s.`);
    if (traces.every((trace) => cell(trace) == null)) open.warn(`No trace of ${run.name} has a value for ${name}.`);
    return cell;
  };
  const tests = Object.entries(where).map(([name, condition]) => {
    const cell = cellNamed(name, typeof condition === "object" ? "number" : typeof condition);
    return (trace: TableTrace) => meets(cell(trace), condition);
  });
  const sortedBy = sort?.replace(/^-/, "") ?? "index";
  const [sortCell, sign] = [cellNamed(sortedBy, "number"), sort?.startsWith("-") ? -1 : 1];
  const pattern = text === undefined ? null : new RegExp(asPattern(text), "i");
  const textsOf = ({ group, row }: TableTrace): [response: string, prompt: string] => {
    const { trace } = open.tracesOf(group)![row.number - 1]!;
    return [trace.response, coreOf(trace)];
  };
  const found = traces
    .filter(
      (trace) => tests.every((test) => test(trace)) && (!pattern || textsOf(trace).some((own) => pattern.test(own))),
    )
    .map((trace) => ({ trace, key: sign * ((sortCell(trace) as number | null) ?? sign * Infinity) }))
    .sort((a, b) => a.key - b.key || a.trace.index - b.trace.index);

  const shown = columns.filter(([name]) => USUAL_COLUMNS.includes(name) || name === sortedBy);
  const listed = found.slice(offset, offset + limit).map(({ trace }) => {
    const [{ figures, texts }, [response]] = [cellsOf(trace, shown), textsOf(trace)];
    const from = Math.max(0, (pattern ? response.search(pattern) : 0) - EXCERPT / 3);
    const excerpts = { prompt: run.prompts.labels[trace.group.prompt], response: partOfText(response, EXCERPT, from) };
    return { ...figures, link: open.linkTo(trace.index), rollout_text: { ...excerpts, ...texts } };
  });
  const next = offset + limit;
  return {
    matches: found.length,
    of: traces.length,
    traces: listed,
    next_offset: limit > 0 && next < found.length ? next : null,
  };
}
