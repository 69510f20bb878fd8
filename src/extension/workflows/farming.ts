import { greatest } from "d3-array";
import { UserError } from "../../common/errors";
import { HEAD_NOT_FOUND, type FarmRequest } from "../../jobs/protocol";
import { firstScoredIn } from "../../runs/run";
import { pathsOf } from "../open-runs";
import { savedSettings } from "../settings";
import type { WorkflowParts } from "./parts";

/** Runs the farming test on an open run. Where its head is not beside it, the editor looks further, and then asks. */
export async function testFarming(parts: WorkflowParts, run: string): Promise<void> {
  const { runs, jobs, modelSetup, layoutChoices } = parts;
  const inputs = pathsOf(run);
  const request = {
    ...{ inputs, layout: layoutChoices.of(inputs), settings: savedSettings().settings },
    ...(await modelSetup.running("states")),
  };
  const start = (asked: FarmRequest): Promise<unknown> => modelSetup.asking(asked, (all) => jobs.run("farm", all));
  try {
    await start(request);
  } catch (error) {
    if (!(error instanceof UserError && error.kind === HEAD_NOT_FOUND)) throw error;
    const reader = await runs.get(run);
    const scored = reader.outline.groups.filter((group) => group.scored > 0);
    const last = await reader.load(greatest(scored, ({ step }) => step ?? -1)!);
    const scorerChoice = await modelSetup.scorerChoiceOf(await runs.locate({ run, trace: firstScoredIn(last) }));
    await start({ ...scorerChoice, ...request });
  }
}
