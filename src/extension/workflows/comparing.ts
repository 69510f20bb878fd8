import type { HeadChoice } from "../../counters/head";
import { openHead } from "../../counters/open";
import { both, type Both } from "../../features/compare/pairing";
import { UserError } from "../../common/errors";
import type { WritesFile } from "../../common/files";
import { OTHER_COMPARISON, type DifferenceRequest, type ScoreTogetherRequest } from "../../jobs/protocol";
import { groupTitle } from "../../runs/labels";
import { runName } from "../../runs/run";
import { layOutDifference } from "../../features/trace/difference";
import { asLabelText } from "../../common/escape";
import type { Subject } from "../../features/trace/subject";
import { pickCheckpoint } from "../model-pickers";
import { pathsOf, runKeyOf } from "../open-runs";
import { earlierOutputs, pick, pickOutput, pickPrompts, rolloutOptions, type Option } from "../pickers";
import { deviceSettings, samplingSettings, savedSettings } from "../settings";
import type { WorkflowParts } from "./parts";

const SUFFIX = ".comparison";
const SIDES: Both<string> = ["first", "second"];

const EXAMPLES: Both<string> = ["GRPO's", "MERCI's"];

async function pickBoth<Value>(choose: (side: 0 | 1) => Promise<Value>): Promise<Both<Value>> {
  return [await choose(0), await choose(1)];
}

async function pickRun({ runs }: WorkflowParts, side: 0 | 1): Promise<string> {
  const title = `Choose the ${SIDES[side]} run, such as ${EXAMPLES[side]}`;
  const open = runs.keys.map((run): Option<string[]> => ({
    label: asLabelText(runName(pathsOf(run))),
    description: "open",
    choose: () => pathsOf(run),
  }));
  const others = await rolloutOptions(title, runs.keys);
  return runKeyOf(
    await pick(title, "Rollouts that are not scored can be compared too, on everything but bonuses.", [
      ...open,
      ...others,
    ]),
  );
}

export async function scoreBothInto(parts: WorkflowParts, request: ScoreTogetherRequest): Promise<void> {
  const { runs } = await parts.modelSetup.asking(
    { ...request, rules: savedSettings().settings.rules, ...deviceSettings() },
    (answered) => parts.jobs.run("scoreTogether", answered),
  );
  await parts.boards.compare.show(runs);
}

/** Scores both sides with one backbone and one head, and compares the runs that this makes. */
async function matchAndCompare(
  parts: WorkflowParts,
  source: ScoreTogetherRequest["source"],
  input: string,
): Promise<void> {
  const { modelSetup } = parts;
  const model = await modelSetup.chooseCheckpoint();
  const fair =
    "runs" in source
      ? "It is fitted on half of every group in both runs, and scores the other halves."
      : "It is fitted on the backbone's own answers or, if the backbone is one of the two, on extra answers from both.";
  const head = await pick<string | undefined>(
    "Which head scores both sides?",
    "A head that was fitted on one side makes the other side look more novel.",
    [
      { label: "$(add) Fit a head that favours neither", detail: fair, choose: () => undefined },
      {
        label: "Choose an existing head…",
        detail: "Ideally, it was fitted on the base model's rollouts.",
        choose: () => modelSetup.askForHead(),
      },
    ],
  );
  const into = (output: WritesFile): Promise<void> => scoreBothInto(parts, { source, model, head, ...output });
  // The same comparison, cancelled or finished, is gone on with unasked.
  for (const out of earlierOutputs(input, SUFFIX)) {
    try {
      return await into({ out });
    } catch (error) {
      if (!(error instanceof UserError && error.kind === OTHER_COMPARISON)) throw error;
    }
  }
  await into(await pickOutput(input, SUFFIX));
}

async function compareCheckpoints(parts: WorkflowParts): Promise<void> {
  parts.jobs.refuseIfBusy();
  const settings = samplingSettings();
  const hint = `Each prompt gets ${settings.groupSize} answers, at temperature ${settings.temperature}. You can change that in Settings.`;
  const policies = await pickBoth((side) =>
    pickCheckpoint(`Choose the ${SIDES[side]} checkpoint, such as ${EXAMPLES[side]}`, hint, undefined),
  );
  const prompts = await pickPrompts();
  await matchAndCompare(parts, { policies, sampling: { ...settings, prompts } }, prompts);
}

export async function compare(parts: WorkflowParts, files: string[], example: Both<string>): Promise<void> {
  const board = parts.boards.compare;
  if (files.length === 2) return board.show([files[0]!, files[1]!]);
  const runs = async (): Promise<void> =>
    board.show(await pickBoth(async (side) => (side === 0 && files[0]) || pickRun(parts, side)));
  if (files.length === 1) return runs();
  return pick("What should be compared?", "", [
    { label: "Two runs or rollout files", detail: "on the prompts that they share", choose: runs },
    {
      label: "Two checkpoints",
      detail: "both answer your prompts with the same settings, and one head scores the answers",
      choose: () => compareCheckpoints(parts),
    },
    {
      label: "The example",
      detail: "a small model trained with GRPO, and with MERCI",
      choose: () => board.show(example),
    },
  ]);
}

export async function rescoreBoth(parts: WorkflowParts, sides: Both<string>): Promise<void> {
  parts.jobs.refuseIfBusy();
  const runs = both((side) => ({ inputs: pathsOf(sides[side]), layout: parts.layoutChoices.of(pathsOf(sides[side])) }));
  return matchAndCompare(parts, { runs }, runs[0].inputs[0]!);
}

/** Opening a head is quick, and is what finds out whether its wiring must be asked for. */
async function pickWiredHead({ modelSetup }: WorkflowParts, side: 0 | 1): Promise<HeadChoice> {
  const head = await modelSetup.askForHead(`Choose the ${SIDES[side]} head`);
  return modelSetup.asking({ head }, (choice) => openHead(choice).then(() => choice));
}

export async function colourByDifference(parts: WorkflowParts, { trace, group }: Subject): Promise<void> {
  const { jobs, sheets, choices, modelSetup } = parts;
  jobs.refuseIfBusy();
  const choosePolicy = (side: 0 | 1): Promise<string> =>
    pickCheckpoint(
      `Choose the ${SIDES[side]} policy`,
      "The two policies must have the same tokenizer.",
      choices.get("policy"),
    );
  const request = await pick<Pick<DifferenceRequest, "between" | "model">>("Colour this trace by a difference", "", [
    {
      label: "Two policies' log-probabilities",
      detail: "where one checkpoint finds the trace likelier than the other",
      choose: async () => ({ between: { policies: await pickBoth(choosePolicy) } }),
    },
    {
      label: "Two heads' novelty",
      detail: "where one head finds the trace more novel than the other",
      choose: async () => ({
        model: await modelSetup.chooseCheckpoint(),
        between: { heads: await pickBoth((side) => pickWiredHead(parts, side)) },
      }),
    },
  ]);
  const difference = await jobs.run("difference", { ...request, trace: trace.trace, ...deviceSettings() });
  await sheets.show("Difference", layOutDifference(`Trace ${trace.number} in ${groupTitle(group)}`, difference));
}
