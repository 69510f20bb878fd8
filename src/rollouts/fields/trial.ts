import { UserError } from "../../common/errors";
import { compact, excerpt } from "../../common/text";
import { questionOf } from "../chat/question";
import type { JsonObject } from "../containers/json";
import { assembleTrace } from "../formats/assemble";
import { RecordLayout } from "../formats/record-layout";
import type { Trace } from "../trace";

/** A path for each field, as `--field` gives them. */
export type Paths = Record<string, string>;

export const MAX_RESPONSES_TRIED = 64;

/** The traces that these paths give, or why they do not read nearly every record. A trace's group is its id, or "". */
export function tryPaths(records: readonly JsonObject[], fields: Paths): { traces: Trace[] } | { problem: string } {
  const traces: Trace[] = [];
  const problems: string[] = [];
  for (const record of records) {
    try {
      const layout = RecordLayout.candidates({ fields })[0]!;
      const extracts = layout
        .choices(record)
        .slice(0, MAX_RESPONSES_TRIED)
        .map((choices) => layout.extract(record, choices));
      if (extracts.length === 0) throw new UserError("it has no response");
      traces.push(...extracts.map((extract) => assembleTrace(extract, extract.fields.group ?? "")));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(error.message);
    }
  }
  return traces.length > 0 && problems.length <= 0.2 * records.length
    ? { traces }
    : { problem: problems[0] ?? "it has no records" };
}

/** A trace's fields in a line each, to judge a reading by. */
export type Preview = Record<"prompt" | "response" | "reward" | "answer" | "group" | "step", string | undefined>;

const LINE = 110;

export function previewOf(trace: Trace, fields: Paths): Preview {
  const line = (text: string | undefined): string | undefined => text && excerpt(text.slice(0, 20 * LINE), LINE);
  const prompt = line(questionOf(trace)) || undefined;
  const isListed = /\[\]|\*/.test(fields["response"] ?? "");
  const unnamed = isListed ? "the responses of one list" : prompt ? "the traces with this prompt" : "all the traces";
  return {
    prompt,
    response: line(trace.response),
    reward: trace.reward === undefined ? undefined : compact(trace.reward),
    answer: line(trace.answer),
    group: line(trace.group) || unnamed,
    step: trace.step?.toString(),
  };
}

export const PREVIEW_LABELS: Record<keyof Preview, string> = {
  prompt: "Prompt",
  response: "Response",
  reward: "Reward",
  answer: "Expected answer",
  group: "Group",
  step: "Step",
};
