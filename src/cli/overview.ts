import { InvalidArgumentError, Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { counted, excerpt } from "../common/text";
import { phraseChanges } from "../features/phrases/phrase-changes";
import type { SettingOverrides } from "../method/settings";
import { eventsOf, usualRanges } from "../features/overview/events/story";
import { groupSummaries } from "../features/overview/group-summary";
import {
  numberedSteps,
  rangeIn,
  rangesProblem,
  type Overview,
  type PromptCourse,
  type StepRange,
} from "../features/overview/overview";
import { sampleOfRanges } from "../features/phrases/phrase-sample";
import { promptHistory } from "../features/overview/prompt-history";
import { describeRange, warningsOf } from "../features/overview/wording";
import type { Selection } from "../runs/selection";
import { layoutOf, readingTraces, type LayoutFlags } from "./arguments";
import { withOpenRun } from "./open-run";
import { changesAsJson, historyAsJson, overviewAsJson, validationAsJson } from "../features/overview/json";
import { changesAsText, historyAsText, overviewAsText, storyAsText } from "../features/overview/terminal-text";
import { selectingGroups } from "./selection-flags";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

interface Flags extends SettingOverrides, LayoutFlags, Selection {
  json?: boolean;
  check?: boolean;
  prompt?: string;
  changes?: boolean;
  before?: StepRange;
  after?: StepRange;
}

/** Not 1, so that a script can tell a failing run from one that could not be read. */
const HAS_PROBLEM = 3;

function parseRange(text: string): StepRange {
  const range = rangeIn(text);
  if (!range) throw new InvalidArgumentError("Write a step or a range of steps, like 5 or 10-20.");
  return range;
}

function promptWith({ prompts }: Overview, wanted: string): PromptCourse {
  const sought = excerpt(wanted, Infinity).replace(/…$/, "").toLowerCase();
  // Prompts that share their text differ in their labels.
  const labelled = prompts.filter(({ label }) => label.toLowerCase().replace(/…$/, "") === sought);
  const whole = labelled.length === 1 ? labelled : prompts.filter(({ text }) => text.toLowerCase() === sought);
  const [found, ...others] =
    whole.length > 0 ? whole : prompts.filter(({ text }) => text.toLowerCase().includes(sought));
  if (!found) throw new UserError(`No prompt contains “${excerpt(wanted, 80)}”.`);
  if (others.length === 0) return found;
  const some = [found, others[0]!].map(({ label }) => `“${excerpt(label, 60)}”`).join(" and ");
  throw new UserError(
    `${counted(others.length + 1, "prompt")} contain “${excerpt(wanted, 80)}”, such as ${some}. Give more of the text.`,
  );
}

function rangesFor(overview: Overview, { before, after }: Flags): [StepRange, StepRange] {
  const usual = usualRanges(overview);
  if (!usual)
    throw new UserError(
      `${overview.name} has fewer than two steps, so there is nothing to compare. For two files, use "merci-lens compare".`,
    );
  const ranges: [StepRange, StepRange] = [before ?? usual[0], after ?? usual[1]];
  const problem = rangesProblem(numberedSteps(overview), ranges);
  if (problem) throw new UserError(problem);
  return ranges;
}

/** Trouble with the validation rollouts does not keep the training from being shown. */
async function validationOf(paths: string[], flags: Flags, terminal: Terminal): Promise<Overview | null> {
  const wanted = { summaries: groupSummaries, settings: settingsOf(flags) };
  const layout = { ...layoutOf(flags), set: "validation" } as const;
  try {
    return await withOpenRun(paths, { layout, wanted }, terminal, (open) => open.overview(wanted.settings));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    terminal.warn(`The validation rollouts are not shown. ${error.message}`);
    return null;
  }
}

function overview(paths: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  const wanted = { summaries: groupSummaries, settings };
  const opening = { layout: layoutOf(flags), selection: flags, wanted };
  return withOpenRun(paths, opening, terminal, async (open) => {
    const whole = await open.overview(settings);
    if (flags.check && numberedSteps(whole).length === 0)
      throw new UserError(
        `${whole.name} has no steps, so --check has no training to judge. Name them with --field step=NAME.`,
      );
    const ranges = (flags.changes ?? flags.before ?? flags.after) ? rangesFor(whole, flags) : null;
    warningsOf(whole).forEach(terminal.warn);
    if (flags.check && eventsOf(whole).some(({ isProblem }) => isProblem)) process.exitCode = HAS_PROBLEM;
    if (flags.prompt !== undefined) {
      const history = promptHistory(promptWith(whole, flags.prompt), open.tracesOf, settings);
      return print(flags.json ? JSON.stringify(historyAsJson(history)) : historyAsText(history));
    }
    const changes = ranges && (await phraseChanges(sampleOfRanges(whole, ranges), open, open));
    const validation = open.stored.hasValidation && !open.chosen ? await validationOf(paths, flags, terminal) : null;
    if (flags.json) {
      const changed = changes && {
        changed_phrases: { before: ranges[0], after: ranges[1], ...changesAsJson(changes) },
      };
      return print(
        JSON.stringify({
          ...overviewAsJson(whole),
          ...changed,
          validation: validation && validationAsJson(validation),
        }),
      );
    }
    await print(flags.check ? storyAsText(whole).join("\n") : overviewAsText(whole, validation));
    if (changes) await print(["", ...changesAsText(changes, ranges.map(describeRange))].join("\n"));
  });
}

export function addOverviewCommand(program: Command, terminal: Terminal): void {
  const command = readingTraces(program.command("overview"))
    .description("say what went wrong in a training run, and when; it needs no scores")
    .option("--json", "print one JSON object")
    .option("--check", `print only the events, and exit with ${HAS_PROBLEM} if one is a problem`)
    .option("--changes", "add the phrases that became more or less common")
    .option("--before <STEPS>", "the earlier steps for --changes, like 1-20", parseRange)
    .option("--after <STEPS>", "the later steps for --changes", parseRange)
    .addOption(
      new Option("--prompt <TEXT>", "show the history of the one prompt that contains this text").conflicts([
        "check",
        "changes",
        "before",
        "after",
      ]),
    );
  withSettings(selectingGroups(command)).action((paths: string[], flags: Flags) => overview(paths, flags, terminal));
}
