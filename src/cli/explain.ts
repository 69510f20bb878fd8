import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { counted } from "../common/text";
import {
  ESTIMATORS,
  LENGTH_RULES,
  PRESETS,
  resolveSettings,
  SettingError,
  type SettingOverrides,
  type Settings,
} from "../merci/settings";
import { analyseGroup, type GroupAnalysis, type TraceAnalysis } from "../runs/analysis";
import { ADVANTAGE_MISMATCH, notesOf, originOf } from "../runs/notes";
import { readRun, type Run } from "../runs/run";
import { promptFidelityOf } from "../traces/trace";
import { anyNumber } from "./arguments";
import { explainAsText } from "./explain-text";
import { print, type Terminal } from "./terminal";

function settingsOf(flags: SettingOverrides): Settings {
  try {
    return resolveSettings(flags);
  } catch (error) {
    if (!(error instanceof SettingError)) throw error;
    throw new UserError(
      `--${error.setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} ${error.problem}`,
    );
  }
}

/** These names are part of the public contract. */
function toJson(analysis: TraceAnalysis, group: GroupAnalysis, marks: string[]): object {
  const { trace, scored, shaping } = analysis;
  return {
    group: group.name,
    step: group.step,
    reward: analysis.reward,
    correct: analysis.right,
    length: scored?.length ?? null,
    kept: scored?.kept ?? null,
    bonus: scored?.bonus ?? null,
    advantage: analysis.advantage,
    advantage_source: analysis.advantageSource,
    exploration: analysis.exploration,
    shaped: shaping?.shaped ?? null,
    clipped: shaping?.clipped ?? false,
    decisions: scored?.decisions ?? null,
    unscored: analysis.unscored,
    group_marks: marks,
    origin: originOf(trace),
    prompt_fidelity: promptFidelityOf(trace),
  };
}

function explainAsJson(run: Run, groups: readonly GroupAnalysis[]): string[] {
  const lines: string[] = [];
  for (const group of groups) {
    const marks = notesOf(group, run.usualGroupSize).map(({ mark }) => mark);
    for (const trace of group.traces) lines[trace.index] = JSON.stringify(toJson(trace, group, marks));
  }
  return lines;
}

async function explain(path: string, flags: SettingOverrides & { json?: boolean }, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  const run = await readRun(path, terminal.warn);
  if (run.traces.every(({ trace }) => trace.inverse_counts === undefined)) {
    throw new UserError(`${path} has traces but no inverse counts. Make a run of it with "merci-lens score" first.`);
  }
  const groups = run.groups.map((group) => analyseGroup(group, settings));
  const mismatched = groups.filter((group) => group.advantageMismatch).length;
  if (mismatched > 0) terminal.warn(`${path}, ${counted(mismatched, "group")}: ${ADVANTAGE_MISMATCH}`);
  for (const line of flags.json ? explainAsJson(run, groups) : explainAsText(run, groups, settings)) await print(line);
}

export function addExplainCommand(program: Command, terminal: Terminal): void {
  const defaults = resolveSettings();
  const numeric = (flag: string, text: string, value: number | string): Option =>
    new Option(flag, `${text} (default: ${value})`).argParser(anyNumber);
  const options = [
    new Option("--json", "print a JSON line per trace, in the order of the run"),
    new Option("--preset <NAME>", "the paper's settings for a task (default: math)").choices(PRESETS),
    numeric("--top <F>", "the fraction of tokens that the percentile filter keeps", "the preset's"),
    numeric("--min-run <N>", "the shortest run that the coherence filter keeps", defaults.minRun),
    new Option("--no-noise-filter", "keep code, repetition and rare characters"),
    numeric("--repeat-window <N>", "the tokens in a repeated window", defaults.repeatWindow),
    numeric("--repeat-count <N>", "how often a window must have stood before", defaults.repeatCount),
    numeric("--script-share <F>", "the share of letters from which a script is not foreign", defaults.scriptShare),
    new Option("--length <RULE>", "what the bonus divides by (default: full)").choices(LENGTH_RULES),
    new Option("--estimator <NAME>", "compute advantages so, even where some are logged").choices(ESTIMATORS),
    numeric("--gamma <F>", "the weight of exploration", defaults.gamma),
    new Option("--gamma-schedule", "let γ fall along a cosine to a tenth by step 200"),
    numeric("--alpha <F>", "the clip, as a fraction of the advantage", defaults.alpha),
    numeric("--correct-at <F>", "the reward from which an unlabelled trace is right", defaults.correctAt),
  ];
  const command = program
    .command("explain")
    .description("print each trace's bonus and advantages")
    .argument("<RUN>", "a run file (.merci.jsonl)")
    .action((path: string, flags: SettingOverrides) => explain(path, flags, terminal));
  for (const option of options) command.addOption(option);
}
