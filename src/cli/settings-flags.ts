import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { NOISE_WORDS } from "../wording/noise";
import { NOISE_KINDS, NOISE_RULES } from "../merci/noise/marks";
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
import { readRules } from "../runs/rules-file";
import { anyNumber } from "./arguments";

const flagName = (setting: string): string => setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** One flag for each of the method's settings, under the same name. */
export function withSettings(command: Command): Command {
  const defaults = resolveSettings();
  const numeric = (flag: string, text: string, value: number | string): Option =>
    new Option(flag, `${text} (default: ${value})`).argParser(anyNumber);
  return [
    new Option("--preset <NAME>", "the paper's settings for a task (default: math)").choices(PRESETS),
    numeric("--top <F>", "the fraction of tokens that the percentile filter keeps", "the preset's"),
    numeric("--min-run <N>", "the shortest run that the coherence filter keeps", defaults.minRun),
    new Option("--no-noise-filter", "keep all that the noise filter would drop"),
    ...NOISE_KINDS.flatMap((kind) => {
      const { setting } = NOISE_RULES[kind];
      return setting ? new Option(`--no-${flagName(setting)}`, `keep ${NOISE_WORDS[kind].noun}`) : [];
    }),
    new Option("--rules <FILE>", "a file of your own filter rules").argParser(readRules),
    new Option(
      "--answer-tags <LIST>",
      "tags of blocks that are the answer, not code (default: the preset's)",
    ).argParser((text) => text.match(/[^\s,]+/g) ?? []),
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
    throw new UserError(`--${flagName(error.setting)} ${error.problem}`);
  }
}
