import { basename } from "node:path";
import type { FitRequest } from "../../jobs/protocol";
import { SUMMARIES } from "../../jobs/summaries";
import { checkReadable } from "../../service/client";
import type { LayoutOptions } from "../../rollouts/formats/record-layout";
import { asLabelText } from "../../common/escape";
import { pick, pickOutput, pickRollouts, type Option } from "../pickers";
import { countSettings, savedSettings } from "../settings";
import type { WorkflowParts } from "./parts";

const TO_COUNT = "Rollouts for the head to count";
const WITH_NO_HEAD = "the rollouts are counted against each other";

async function fitOn(
  parts: WorkflowParts,
  inputs: string[],
  start: Pick<FitRequest, "model" | "from">,
): Promise<string> {
  const { modelSetup, layoutChoices, jobs, messages, choices } = parts;
  const output = await pickOutput(inputs[0]!, ".head.safetensors");
  const request = {
    inputs,
    ...start,
    ...(!start.from && countSettings(start.model)),
    ...output,
    ...(await modelSetup.running("states")),
  };
  const result = await layoutChoices.asking(inputs, (layout) =>
    modelSetup.asking({ ...request, layout }, (answered) => jobs.run("fit", answered)),
  );
  messages.inform(`${SUMMARIES.fit.done(result)} into ${basename(output.out)}.`);
  await choices.set("lastHead", output.out);
  return output.out;
}

/** `scoring` are the files about to be scored, which a head can be fitted on for want of others. */
async function waysToFit(parts: WorkflowParts, scoring: string[] = []): Promise<Option<string>[]> {
  const model = parts.choices.get("model") ?? (await parts.modelSetup.chooseCheckpoint());
  const onEarlier: Option<string> = {
    label: "$(add) Fit a head on earlier rollouts…",
    description: "shows what is new compared with those, as in training",
    choose: async () => fitOn(parts, await pickRollouts(TO_COUNT), { model }),
  };
  const onThese: Option<string> = {
    label: "$(add) Fit a head on these rollouts",
    description: "shows what is rare among them",
    choose: () => fitOn(parts, scoring, { model }),
  };
  return scoring.length > 0 ? [onEarlier, onThese] : [onEarlier];
}

/** A head for one job. */
export async function askForHead(parts: WorkflowParts): Promise<string> {
  return parts.modelSetup.askForHead(undefined, await waysToFit(parts));
}

/** Sets what Score Rollouts counts against from now on. */
export async function chooseHead(parts: WorkflowParts, scoring: string[] = []): Promise<void> {
  const none = { label: "$(circle-slash) No head", description: WITH_NO_HEAD, choose: () => undefined };
  const others: Option<string | undefined>[] = [...(await waysToFit(parts, scoring)), none];
  await parts.choices.set("head", await parts.modelSetup.askForHead("Choose a head for Score Rollouts", others));
}

/** Asks for the backbone of a scoring. The question names the chosen head, and its last answers change that. */
export function chooseBackboneAndHead(parts: WorkflowParts, scoring: string[]): Promise<string> {
  const { choices, modelSetup } = parts;
  const head = choices.get("head");
  const name = head && asLabelText(basename(head));
  const withHead: Option<string> = {
    label: `$(settings-gear) Count against a head ${name ? `other than ${name}` : "instead"}…`,
    description: "your own CFN, or one fitted on other rollouts",
    async choose() {
      const backbone = await modelSetup.chooseCheckpoint();
      await chooseHead(parts, scoring);
      return backbone;
    },
  };
  if (!head) return modelSetup.chooseCheckpoint([withHead]);
  const withNone: Option<string> = {
    label: "$(circle-slash) Count with no head…",
    description: WITH_NO_HEAD,
    async choose() {
      const backbone = await modelSetup.chooseCheckpoint();
      await choices.set("head", undefined);
      return backbone;
    },
  };
  return modelSetup.chooseCheckpoint([withHead, withNone], `Choose the backbone checkpoint, to count against ${name}`);
}

export async function fitHead(parts: WorkflowParts, files: string[]): Promise<void> {
  parts.jobs.refuseIfBusy();
  const inputs = await pickRollouts(TO_COUNT, files);
  await parts.choices.set("head", await fitOn(parts, inputs, { model: await parts.modelSetup.chooseCheckpoint() }));
}

export async function addToHead(parts: WorkflowParts, files: string[]): Promise<void> {
  parts.jobs.refuseIfBusy();
  const inputs = await pickRollouts(TO_COUNT, files);
  const from = await parts.modelSetup.askForHead("Which head should these rollouts be added to?");
  await parts.choices.set("head", await fitOn(parts, inputs, { from }));
}

export async function auditHead(parts: WorkflowParts, files: string[]): Promise<void> {
  const { modelSetup, layoutChoices, jobs, boards } = parts;
  jobs.refuseIfBusy();
  const inputs = await pickRollouts("The rollouts that the head was fitted on", files);
  const model = await modelSetup.chooseCheckpoint();
  const head = await modelSetup.askForHead("Which head should be audited?");
  const unseen = await pick(
    "Are there rollouts that the head has not seen?",
    "Later rollouts of the same prompts make the best test.",
    [
      {
        label: "$(folder-opened) Yes, choose them…",
        choose: () => pickRollouts("Rollouts that the head has not seen"),
      },
      {
        label: "No",
        description: "the audit makes stand-ins, by putting seen responses after other prompts",
        choose: () => [],
      },
    ],
  );
  const request = {
    inputs,
    unseen,
    model,
    head,
    settings: savedSettings().settings,
    ...(await modelSetup.running("states")),
  };
  // Each is opened by itself first, so that a question about fields is about the right file.
  const layoutOf = (paths: string[]): Promise<LayoutOptions> =>
    layoutChoices.asking(paths, (layout) => checkReadable({ paths, layout }).then(() => layout));
  const [layout, unseenLayout] = [await layoutOf(inputs), unseen.length > 0 ? await layoutOf(unseen) : {}];
  const result = await modelSetup.asking({ ...request, layout, unseenLayout }, (answered) =>
    jobs.run("audit", answered),
  );
  await boards.audit.show([], result);
}
