import { greatest } from "d3-array";
import { firstScoredIn } from "../../runs/run";
import { pathsOf } from "../open-runs";
import type { WorkflowParts } from "./parts";

/** Runs the farming test on an open run, with the very backbone and head that scored it. */
export async function testFarming(parts: WorkflowParts, run: string): Promise<void> {
  const { runs, jobs, modelSetup, layoutChoices } = parts;
  jobs.refuseIfBusy();
  const [reader, inputs] = [await runs.get(run), pathsOf(run)];
  const scored = reader.outline.groups.filter((group) => group.scored > 0);
  const last = greatest(scored, ({ step }) => step ?? -1)!;
  const subject = await runs.locate({ run, trace: firstScoredIn(await reader.load(last)) });
  const request = {
    ...(await modelSetup.scorerChoiceOf(subject)),
    ...(await modelSetup.running("states")),
    ...{ inputs, layout: layoutChoices.of(inputs), settings: subject.inUse.settings },
  };
  await modelSetup.asking(request, (answered) => jobs.run("farm", answered));
}
