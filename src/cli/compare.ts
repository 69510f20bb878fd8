import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { WHOLE_NUMBER } from "../common/limits";
import type { CompareOptions, Comparison } from "../features/compare/comparison";
import { digests } from "../features/compare/digest";
import { both, type Both } from "../features/compare/pairing";
import { comparisonOf } from "../features/compare/questions";
import { phraseChanges } from "../features/phrases/phrase-changes";
import type { ServedRun } from "../features/served-run";
import { paragraphOf } from "../features/compare/paragraph";
import { FIT_ON, type ScoreTogetherRequest } from "../jobs/protocol";
import type { SAMPLING_DEFAULTS } from "../jobs/sample-request";
import type { SettingOverrides, Settings } from "../method/settings";
import type { PhraseChanges } from "../features/phrases/phrases";
import { layoutOf, numberWhere, withLayout, type LayoutFlags } from "./arguments";
import { comparisonAsJson, comparisonAsText } from "../features/compare/terminal-text";
import { onDevice } from "./devices";
import { withOpenRun } from "./open-run";
import { finishInTerminal } from "./run-job";
import { samplingFlags } from "./sample";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

type Flags = SettingOverrides &
  LayoutFlags &
  typeof SAMPLING_DEFAULTS &
  Partial<ScoreTogetherRequest> & { json?: boolean; step?: number; rescore?: boolean; prompts?: string };

/** The two runs to compare: those given, or those made from them. Null if the user interrupts. */
async function runsFor(sides: Both<string>, flags: Flags, terminal: Terminal): Promise<Both<string> | null> {
  const { prompts, rescore, out } = flags;
  if (prompts === undefined && !rescore) {
    const stray = (["out", "model", "head", "fitOn"] as const).some((name) => flags[name] !== undefined);
    if (stray)
      throw new UserError("--out, --model, --head and --fit-on go with --prompts or --rescore. Pass one of those two.");
    return sides;
  }
  if (out === undefined) throw new UserError("Pass --out, a folder for the head and the two scored runs.");
  const { groupSize, seed, temperature, topP, maxTokens } = flags;
  const source =
    prompts === undefined
      ? { runs: both((side) => ({ inputs: [sides[side]], layout: layoutOf(flags) })) }
      : { policies: sides, sampling: { prompts, groupSize, seed, temperature, topP, maxTokens } };
  return (await finishInTerminal("scoreTogether", { ...flags, out, source }, terminal))?.runs ?? null;
}

export async function compareWithPhrases(
  request: CompareOptions & { settings: Settings },
  ...runs: Both<ServedRun>
): Promise<{ comparison: Comparison; changes: PhraseChanges }> {
  const { comparison } = await comparisonOf(request, ...runs);
  return { comparison, changes: await phraseChanges(comparison.phraseSample, ...runs) };
}

export function addCompareCommand(program: Command, terminal: Terminal): void {
  const compare = withLayout(program.command("compare"))
    .description("compare two runs on the prompts that they share, or two checkpoints on --prompts")
    .argument("<FIRST>", "a run or a rollout file or folder; with --prompts, a checkpoint")
    .argument("<SECOND>", "the same for the other side")
    .option("--json", "print one JSON object")
    .option("--step <N>", "compare only this step", numberWhere(...WHOLE_NUMBER))
    .option("--prompts <FILE>", "sample both checkpoints on these prompts, and score the answers with one head")
    .addOption(new Option("--rescore", "score both runs with one head first").conflicts("prompts"))
    .option("--out <FOLDER>", "the folder for the head and the scored runs that --prompts or --rescore makes")
    .option("--force", "replace what an earlier comparison with other inputs left in that folder")
    .option("--model <M>", "the backbone: the checkpoint that both were trained from")
    .option("--head <HEAD>", "score with this head instead of fitting one")
    .addOption(
      new Option(
        "--fit-on <WHAT>",
        "what the head is fitted on: base is the backbone's own answers (the default where possible), and both is a held-out share of each side",
      )
        .choices(FIT_ON)
        .conflicts("head"),
    );
  withSettings(onDevice(samplingFlags(compare))).action(async (a: string, b: string, flags: Flags) => {
    const settings = settingsOf(flags);
    const runs = await runsFor([a, b], flags, terminal);
    if (!runs) return;
    const opening = { layout: flags.out ? {} : layoutOf(flags), wanted: { summaries: digests, settings } };
    const compared = await withOpenRun([runs[0]], opening, terminal, (first) =>
      withOpenRun([runs[1]], opening, terminal, (second) => compareWithPhrases({ ...flags, settings }, first, second)),
    );
    const [comparison, { changes }] = [{ ...compared.comparison, names: runs }, compared];
    if (flags.step !== undefined && !comparison.steps.includes(flags.step)) {
      const { steps } = comparison;
      const shared = steps.length > 0 ? `They share steps from ${steps[0]} to ${steps.at(-1)}` : "They share no step";
      throw new UserError(`Step ${flags.step} is not in both runs. ${shared}.`);
    }
    if (comparison.pairs === 0) throw new UserError(paragraphOf(comparison).join(" "));
    for (const { kind, text } of comparison.cautions) {
      const mends = kind === "heads" || kind === "exposure";
      terminal.warn(
        text +
          (mends ? " To score both with one head that favours neither, add --rescore --model M --out FOLDER." : ""),
      );
    }
    await print(
      flags.json ? JSON.stringify(comparisonAsJson(comparison, changes)) : comparisonAsText(comparison, changes),
    );
  });
}
