import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import {
  ABLATIONS,
  ESTIMATORS,
  LENGTH_RULES,
  PRESETS,
  resolveSettings,
  SettingError,
  type SettingOverrides,
  type Settings,
} from "../merci/settings";
import { anyNumber } from "./arguments";

/** One flag for each of the method's settings, under the same name. */
export function withSettings(command: Command): Command {
  const defaults = resolveSettings();
  const numeric = (flag: string, text: string, value: number | string): Option =>
    new Option(flag, `${text} (default: ${value})`).argParser(anyNumber);
  return [
    new Option("--preset <NAME>", "the paper's settings for a task (default: math)").choices(PRESETS),
    numeric("--top <F>", "the fraction of tokens that the percentile filter keeps", "the preset's"),
    numeric("--min-run <N>", "the shortest run that the coherence filter keeps", defaults.minRun),
    new Option("--no-noise-filter", "keep code, repetition and rare characters"),
    new Option("--no-code-filter", "keep fenced code"),
    new Option("--no-repetition-filter", "keep repetition"),
    new Option("--no-rare-filter", "keep rare characters"),
    new Option("--answer-tags <LIST>", "fence tags that are the answer, not code (default: the preset's)").argParser(
      (text) => text.match(/[^\s,]+/g) ?? [],
    ),
    numeric("--repeat-window <N>", "the tokens in a repeated window", defaults.repeatWindow),
    numeric("--repeat-count <N>", "how often a window must have stood before", defaults.repeatCount),
    numeric("--script-share <F>", "the share of letters from which a script is not foreign", defaults.scriptShare),
    new Option("--length <RULE>", "what the bonus divides by (default: full)").choices(LENGTH_RULES),
    new Option("--ablation <NAME>", "one of the paper's other ways to use u (default: none)").choices(ABLATIONS),
    new Option("--estimator <NAME>", "compute advantages so, even where some are logged").choices(ESTIMATORS),
    numeric("--gamma <F>", "the weight of exploration", defaults.gamma),
    new Option("--gamma-schedule", "let γ fall along a cosine to a tenth by step 200"),
    numeric("--alpha <F>", "the clip, as a fraction of the advantage", defaults.alpha),
    numeric("--correct-at <F>", "the reward from which an unlabelled trace is right", defaults.correctAt),
  ].reduce((target, option) => target.addOption(option), command);
}

export function settingsOf(flags: SettingOverrides): Settings {
  try {
    return resolveSettings(flags);
  } catch (error) {
    if (!(error instanceof SettingError)) throw error;
    throw new UserError(
      `--${error.setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} ${error.problem}`,
    );
  }
}
