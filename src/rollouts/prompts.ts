import { UserError } from "../common/errors";
import { excerpt } from "../common/text";
import { assembleTrace } from "./formats/assemble";
import { NATIVE_FORMAT } from "./formats/known-formats";
import type { JsonObject } from "./containers/json";
import { RecordLayout } from "./formats/record-layout";
import { readRecords } from "./containers/records";
import type { Trace } from "./trace";

/** A trace that has no response yet. */
export interface Prompt {
  template: Trace;
  place: string;
}

const PROMPT_LAYOUT = new RecordLayout(NATIVE_FORMAT, { question: "question", system: "system" });

/** What describes an earlier response, and would be false of a new one. */
const STALE_FIELDS = [
  ...["reward", "rewards", "advantage", "correct", "prompt_ids", "response_ids", "response_mask"],
  ...["tokens", "inverse_counts", "finish_reason", "merci"],
];

function toTemplate(record: JsonObject, position: number): Trace {
  const { problem, ...rest } = record;
  const isProblem = problem != null && ["question", "prompt", "messages"].every((key) => record[key] == null);
  const extract = PROMPT_LAYOUT.extract({ ...(isProblem ? { ...rest, question: problem } : record), response: "" }, []);
  const { prompt, messages, question, system, group } = extract.fields;
  if ((prompt ?? messages ?? question) === undefined) {
    throw new UserError(
      `it has no question, problem, messages or prompt among ${excerpt(Object.keys(record).join(", "), 120)}`,
    );
  }
  if (extract.leftovers["answer"] != null) throw new UserError("its answer should be text or a number");
  if (prompt === undefined && messages === undefined && question !== undefined && !system) {
    extract.fields.messages = [{ role: "user", content: question }];
  }
  const template = assembleTrace(extract, group ?? String(position));
  for (const field of STALE_FIELDS) delete template[field];
  return template;
}

/** Sampling is slow, so any bad line stops it before it starts. */
export async function readPrompts(path: string): Promise<Prompt[]> {
  const prompts: Prompt[] = [];
  const groups = new Map<string, string>();
  for await (const read of readRecords(path, { columns: RecordLayout.columnsOf([PROMPT_LAYOUT]) })) {
    const place = `${path}, ${read.place}`;
    try {
      if ("problem" in read) throw new UserError(read.problem);
      const template = toTemplate(read.record, read.position);
      const earlier = groups.get(template.group);
      if (earlier) throw new UserError(`${earlier} has the same group, "${excerpt(template.group, 40)}"`);
      groups.set(template.group, read.place);
      prompts.push({ template, place });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(`${place}: ${error.message}. Each line is one prompt: {"question": "…", "answer": "…"}.`);
    }
  }
  if (prompts.length === 0) throw new UserError(`${path} is empty: it holds no prompts.`);
  return prompts;
}
