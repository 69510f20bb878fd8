import { basename } from "node:path";
import { SUMMARIES } from "../../jobs/summaries";
import { isPartOfFolder } from "../../rollouts/files/run-files";
import { runKeyOf } from "../open-runs";
import { pickOutputFor, pickRollouts } from "../pickers";
import { sqlSettings } from "../settings";
import type { WorkflowParts } from "./parts";

export async function grade(
  { jobs, layoutChoices, messages, navigator, runs }: WorkflowParts,
  files: string[],
): Promise<void> {
  jobs.refuseIfBusy();
  const inputs = await pickRollouts("Rollouts that have expected answers", files);
  const output = await pickOutputFor(inputs, ".graded.jsonl");
  const result = await layoutChoices.asking(inputs, (layout) =>
    jobs.run("grade", { inputs, layout, ...sqlSettings(), ...output }),
  );
  messages.inform(`${SUMMARIES.grade.done(result)}, into ${basename(output.out)}.`);
  const run = isPartOfFolder(output.out, inputs) ? runKeyOf(inputs) : output.out;
  // An open folder is being followed, and finds its grades by itself.
  if (run === output.out || !runs.keys.includes(run)) await navigator.openRun(run);
}
