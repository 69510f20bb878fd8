import { basename } from "node:path";
import type { FitRequest } from "../../jobs/protocol";
import { SUMMARIES } from "../../jobs/summaries";
import { checkReadable } from "../../reader/client";
import type { LayoutOptions } from "../../traces/layout";
import { pick, pickOutput, pickRollouts, type Option } from "../pickers";
import { countSettings, savedSettings } from "../settings";
import type { Tools } from "./tools";

const TO_COUNT = "Rollouts for the head to count";

async function fitOn(tools: Tools, inputs: string[], start: Pick<FitRequest, "model" | "from">): Promise<string> {
  const { equipment, layouts, jobs, messages, choices } = tools;
  const output = await pickOutput(inputs[0]!, ".head.safetensors");
  const request = {
    inputs,
    ...start,
    ...(!start.from && countSettings()),
    ...output,
    ...(await equipment.running("states")),
  };
  const result = await layouts.asking(inputs, (layout) =>
    equipment.asking({ ...request, layout }, (answered) => jobs.run("fit", answered)),
  );
  messages.inform(`${SUMMARIES.fit.done(result)} into ${basename(output.out)}.`);
  await choices.set("head", output.out);
  return output.out;
}

/** `scoring` are the files about to be scored, which a head can be fitted on for want of others. */
export async function chooseHead(tools: Tools, scoring: string[] = []): Promise<string> {
  const model = tools.choices.get("model") ?? (await tools.equipment.chooseCheckpoint());
  const onEarlier: Option<string> = {
    label: "$(add) Fit a head on earlier rollouts…",
    description: "shows what is new against them, as in training",
    choose: async () => fitOn(tools, await pickRollouts(TO_COUNT), { model }),
  };
  const onThese: Option<string> = {
    label: "$(add) Fit a head on these rollouts",
    description: "shows what is rare among them",
    choose: () => fitOn(tools, scoring, { model }),
  };
  return tools.equipment.chooseHead(scoring.length > 0 ? [onEarlier, onThese] : [onEarlier]);
}

export async function fitHead(tools: Tools, files: string[]): Promise<void> {
  tools.jobs.refuseIfBusy();
  await fitOn(tools, await pickRollouts(TO_COUNT, files), { model: await tools.equipment.chooseCheckpoint() });
}

export async function addToHead(tools: Tools, files: string[]): Promise<void> {
  tools.jobs.refuseIfBusy();
  const inputs = await pickRollouts(TO_COUNT, files);
  await fitOn(tools, inputs, { from: await tools.equipment.chooseHead([], "Which head should go on counting?") });
}

export async function auditHead(tools: Tools, files: string[]): Promise<void> {
  const { equipment, layouts, jobs, auditBoard } = tools;
  jobs.refuseIfBusy();
  const inputs = await pickRollouts("The rollouts that the head was fitted on", files);
  const model = await equipment.chooseCheckpoint();
  const head = await equipment.chooseHead([], "Which head should be audited?");
  const unseen = await pick(
    "Are there rollouts that the head has not seen?",
    "Later ones of the same prompts tell most.",
    [
      {
        label: "$(folder-opened) Yes, choose them…",
        choose: () => pickRollouts("Rollouts that the head has not seen"),
      },
      { label: "No", description: "seen responses after other prompts stand in", choose: () => [] },
    ],
  );
  const request = {
    inputs,
    unseen,
    model,
    head,
    settings: savedSettings().settings,
    ...(await equipment.running("states")),
  };
  // Each is opened by itself first, so that a question about fields is about the right file.
  const layoutOf = (paths: string[]): Promise<LayoutOptions> =>
    layouts.asking(paths, (layout) => checkReadable({ paths, layout }).then(() => layout));
  const [layout, unseenLayout] = [await layoutOf(inputs), unseen.length > 0 ? await layoutOf(unseen) : {}];
  const audit = await equipment.asking({ ...request, layout, unseenLayout }, (answered) => jobs.run("audit", answered));
  await auditBoard.show(audit);
}
