import { basename } from "node:path";
import { SUMMARIES } from "../../jobs/summaries";
import { pickOutput, pickRollouts } from "../pickers";
import { sqlSettings } from "../settings";
import type { WorkflowParts } from "./parts";

export async function grade(
  { jobs, layoutChoices, messages, navigator }: WorkflowParts,
  files: string[],
): Promise<void> {
  jobs.refuseIfBusy();
  const inputs = await pickRollouts("Rollouts that have expected answers", files);
  const output = await pickOutput(inputs[0]!, ".graded.jsonl");
  const result = await layoutChoices.asking(inputs, (layout) =>
    jobs.run("grade", { inputs, layout, ...sqlSettings(), ...output }),
  );
  messages.inform(`${SUMMARIES.grade.done(result)}, into ${basename(output.out)}.`);
  await navigator.openRun(output.out);
}
