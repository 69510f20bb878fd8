import { basename } from "node:path";
import type * as vscode from "vscode";
import { isFolder } from "../../common/files";
import { NO_MODEL } from "../../common/wording-only";
import type { Engine } from "../../jobs/process/client";
import type { ScorePreview, ScoreRequest } from "../../jobs/protocol";
import type { SamplePreview, SampleRequest } from "../../jobs/sample-request";
import { SUMMARIES } from "../../jobs/summaries";
import { originOf } from "../../runs/provenance";
import { firstToShow } from "../../runs/run";
import { keyOfGroup } from "../../rollouts/trace";
import { isPartOfFolder } from "../../rollouts/files/run-files";
import { asLabelText } from "../../common/escape";
import { layOutSampling } from "../../features/trace/sampling";
import type { Subject } from "../../features/trace/subject";
import { runKeyOf, type OpenRuns } from "../open-runs";
import { askForText, pick, pickOutput, pickOutputFor, pickPrompts, pickRollouts } from "../pickers";
import { countSettings, deviceSettings, samplingSettings } from "../settings";
import { offerOfCluster } from "./cluster";
import { askForHead, chooseBackboneAndHead } from "./heads";
import type { WorkflowParts } from "./parts";

async function hasScores(runs: OpenRuns, run: string): Promise<boolean> {
  return (await runs.get(run)).outline.groups.some(({ scored }) => scored > 0);
}

/** A run goes on showing the scores that training used, so another scoring of it is a run of its own. */
async function hasLoggedScores(runs: OpenRuns, run: string): Promise<boolean> {
  const reader = await runs.get(run);
  const { traces } = await reader.load(firstToShow(reader.outline));
  return traces.some(({ trace }) => originOf(trace) === "logged");
}

/** Shows the rollouts at once, fills in each group as it is scored, and scores first whichever one is opened. */
export async function scoreInView(parts: WorkflowParts, request: ScoreRequest): Promise<void> {
  const { runs, navigator, jobs, modelSetup, choices, messages } = parts;
  const run = runKeyOf(request.inputs);
  const wasScored = await hasScores(runs, run);
  let steering: vscode.Disposable | undefined;
  const started = (engine: Engine): void => {
    const steer = ({ address, group }: Subject): void =>
      void (address.run === run && engine.steer({ first: keyOfGroup(group) }));
    steering?.dispose();
    steering = navigator.onDidFollow(steer);
    navigator.subject().then(steer, () => {});
  };
  const show = async (scored: ScorePreview): Promise<void> => {
    const device = scored.lines[0]?.merci?.device;
    if (device && device !== choices.get("device")) await choices.set("device", device);
    if (runs.keys.includes(run)) await (await runs.get(run)).ask("amend", scored);
  };
  const preview = (data: unknown): void => messages.attempt(show(data as ScorePreview));
  const result = await modelSetup
    .asking({ ...request, ...(await modelSetup.running("states")) }, (answered) =>
      jobs.run("score", answered, { preview, started, progress: offerOfCluster(answered, messages) }),
    )
    .finally(() => void steering?.dispose());
  const against = request.head ? ` against ${basename(request.head)},` : "";
  const how = request.model === NO_MODEL ? " by wording only" : "";
  messages.inform(`${SUMMARIES.score.done(result)}${how}${against} into ${basename(request.out)}.`);
  const isOpen = runs.keys.includes(run);
  // The folder is being followed, and finds its scores as it finds a new step.
  if (isPartOfFolder(request.out, request.inputs) && isOpen && !(await hasLoggedScores(runs, run))) return;
  await navigator.moveOn(run, request.out);
  if (!wasScored && !request.inputs.some(isFolder)) await navigator.closeRun(run);
}

async function prepare(parts: WorkflowParts, files: string[], suffix: string): Promise<ScoreRequest> {
  parts.jobs.refuseIfBusy();
  const inputs = await pickRollouts("Rollouts to score", files);
  const { navigator, runs } = parts;
  const run = runKeyOf(inputs);
  // What a cancelled job filled in may be from another head, so such a run is read afresh.
  if (navigator.current?.run === run && !(await hasScores(runs, run))) await navigator.showSidebar();
  else await navigator.openRun(run);
  const output = await pickOutputFor(inputs, suffix);
  return { inputs, layout: parts.layoutChoices.of(inputs), ...output };
}

export async function score(parts: WorkflowParts, files: string[]): Promise<void> {
  const request = await prepare(parts, files, ".merci.jsonl");
  const model = await chooseBackboneAndHead(parts, request.inputs);
  const head = parts.modelSetup.chosenHead();
  await scoreInView(parts, { ...request, model, ...(head ? { head } : countSettings(model)) });
}

export async function replay(parts: WorkflowParts, files: string[]): Promise<void> {
  const request = await prepare(parts, files, ".replayed.merci.jsonl");
  const model = await parts.modelSetup.chooseCheckpoint();
  const chosen = parts.choices.get("head");
  const fromChosen = chosen && {
    label: asLabelText(`Start from ${basename(chosen)}`),
    description: "the chosen head",
    choose: () => parts.modelSetup.chosenHead(),
  };
  const head = await pick<string | undefined>(
    "What has the head seen before the first step?",
    "As in training, each step is scored and then added to the head's counts.",
    [
      ...(fromChosen ? [fromChosen] : []),
      {
        label: "Start from an existing head…",
        description: "MERCI starts from the base model's rollouts",
        choose: () => askForHead(parts),
      },
      {
        label: "Nothing",
        description: "the first step's traces are counted against each other",
        choose: () => undefined,
      },
    ],
  );
  await scoreInView(parts, { ...request, model, online: true, ...(head ? { head } : countSettings(model)) });
}

export async function sample(parts: WorkflowParts, files: string[]): Promise<void> {
  const { modelSetup, jobs } = parts;
  jobs.refuseIfBusy();
  const [settings, running] = [samplingSettings(), await modelSetup.running("sampling")];
  const prompts = files[0] ?? (await pickPrompts());
  const hint = `Each prompt gets ${settings.groupSize} answers, at temperature ${settings.temperature}. You can change that in Settings.`;
  const policy = running.server
    ? await askForText("The name of the server's model that answers", hint)
    : await modelSetup.choosePolicy("Choose the policy that answers", hint);
  await sampleInView(parts, { prompts, policy, ...settings, ...(await pickOutput(prompts, ".samples.jsonl")) });
}

/** Shows the answers as they grow, and then scores them. */
export async function sampleInView(parts: WorkflowParts, request: SampleRequest): Promise<void> {
  const { modelSetup, jobs, sheets, messages } = parts;
  let shown: Promise<void> | undefined;
  const preview = (data: unknown): void => {
    const sheet = layOutSampling(data as SamplePreview);
    if (shown) sheets.update("Sampling", sheet);
    else messages.attempt((shown = sheets.show("Sampling", sheet)));
  };
  const result = await modelSetup.asking({ ...request, ...(await modelSetup.running("sampling")) }, (answered) =>
    jobs.run("sample", answered, { preview }),
  );
  messages.inform(`${SUMMARIES.sample.done(result)}, into ${basename(request.out)}.`);
  await score(parts, [request.out]);
}

/** A copy of a trace, to be rescored by the very backbone and head that scored it. */
export async function editTrace({ modelSetup, drafts }: WorkflowParts, subject: Subject): Promise<void> {
  await modelSetup.asking(await modelSetup.scorerChoiceOf(subject), (scorerChoice) =>
    drafts.open(subject.trace.trace.response, scorerChoice, subject),
  );
}

export async function scoreText(parts: WorkflowParts, text: string): Promise<void> {
  const model = await parts.modelSetup.chooseCheckpoint();
  await parts.modelSetup.asking({ model, head: await askForHead(parts), ...deviceSettings() }, (scorerChoice) =>
    parts.drafts.open(text, scorerChoice),
  );
}
