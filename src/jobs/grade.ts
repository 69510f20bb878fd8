import { dirname } from "node:path";
import { UserError } from "../common/errors";
import { remedy, worded, type Message } from "../common/remedies";
import { isFolder, prepareOutput, writeAtomically } from "../common/files";
import type { Reporter } from "../common/reporter";
import { counted } from "../common/text";
import { SQL_FIELDS } from "../rollouts/graders/sql-task";
import { factsOfTrace } from "../runs/outcome/facts";
import { expandInputs, streamTraces } from "../rollouts/import";
import type { Prompt } from "../rollouts/prompts";
import { hasOnlyIds, type Trace } from "../rollouts/trace";
import type { GradeRequest, Jobs } from "./protocol";
import { Rewards, type Verdict } from "./rewards";

const TASK_FIELDS = ["answer", ...SQL_FIELDS];

type Result = Jobs["grade"]["result"];

/** A logged advantage belongs to the logged rewards, and would be false of the new ones. */
function withVerdict(trace: Trace, { correct, sql }: Verdict): Trace {
  return {
    ...trace,
    ...(trace.reward !== undefined && { logged_reward: trace["logged_reward"] ?? trace.reward }),
    reward: Number(correct),
    advantage: undefined,
    correct,
    final_answer: sql ? sql.query : factsOfTrace(trace, "math").finalAnswer,
    ...((sql ?? trace.merci) && { merci: { ...trace.merci, trainer: undefined, sql } }),
  };
}

/** Every trace, with a reward where it has an expected answer or a reference query. `tally` is kept up to date. */
export async function* gradedTraces(
  request: Omit<GradeRequest, "out">,
  reporter: Reporter,
  tally: Result,
): AsyncGenerator<Trace> {
  const said = new Set<string>();
  function warnOnce(message: Message): void {
    const text = worded(message, "terminal");
    if (!said.has(text)) reporter.warn(message);
    said.add(text);
  }
  const rewards = new Rewards(request, { progress() {}, warn: warnOnce });
  const [first] = request.inputs;
  const folder = isFolder(first!) ? first! : dirname(first!);
  // A group's traces share their reference query, which is run once.
  const prompts = new Map<string, Prompt>();
  try {
    for await (const { trace, place } of streamTraces(request.inputs, request.layout ?? {}, reporter.warn)) {
      const template = {
        group: "",
        response: "",
        ...Object.fromEntries(TASK_FIELDS.map((field) => [field, trace[field]])),
      };
      const key = JSON.stringify(template);
      if (!prompts.has(key)) await rewards.prepare([prompts.set(key, { template, place }).get(key)!], folder);
      const verdict = hasOnlyIds(trace) ? null : await rewards.judge(prompts.get(key)!, trace);
      tally.traces++;
      tally.graded += Number(verdict !== null);
      tally.right += Number(verdict?.correct ?? false);
      reporter.progress({ stage: "Grading", done: tally.traces, unit: "traces" });
      yield verdict ? withVerdict(trace, verdict) : trace;
    }
  } finally {
    await rewards.close();
  }
  rewards.warnOfTimeouts();
  if (tally.graded === 0)
    throw new UserError(["No trace has an expected answer to be graded by. ", remedy("fields", [["answer"]]), "."]);
  if (tally.graded < tally.traces) {
    reporter.warn(
      `There is no expected answer or no text for ${counted(tally.traces - tally.graded, "trace")}. Those are not graded.`,
    );
  }
}

export async function grade(request: GradeRequest, reporter: Reporter): Promise<Result> {
  prepareOutput(request.out, expandInputs(request.inputs), request.force ?? false);
  const tally = { traces: 0, graded: 0, right: 0 };
  async function* lines(): AsyncGenerator<string> {
    for await (const trace of gradedTraces(request, reporter, tally)) yield `${JSON.stringify(trace)}\n`;
  }
  await writeAtomically(request.out, lines());
  return tally;
}
