import { Option, type Command } from "commander";
import { UserError } from "../common/errors";
import { NOISE_WORDS } from "../features/trace/wording/noise";
import { NOISE_KINDS, NOISE_RULES } from "../method/noise/marks";
import {
  ABLATIONS,
  BONUS_TARGETS,
  ESTIMATORS,
  LENGTH_RULES,
  PRESETS,
  resolveSettings,
  SettingError,
  type SettingOverrides,
  type Settings,
} from "../method/settings";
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
    numeric(
      "--top <F>",
      "the fraction of a response's tokens, the most novel ones, that pass the percentile filter",
      "the preset's",
    ),
    numeric("--min-run <N>", "the shortest stretch of top tokens that passes the coherence filter", defaults.minRun),
    new Option("--no-noise-filter", "turn the noise filter off"),
    ...NOISE_KINDS.flatMap((kind) => {
      const { setting } = NOISE_RULES[kind];
      if (!setting) return [];
      const [flag, { noun }] = [flagName(setting), NOISE_WORDS[kind]];
      return defaults[setting]
        ? new Option(`--no-${flag}`, `do not drop ${noun}`)
        : new Option(`--${flag}`, `also drop ${noun}`);
    }),
    new Option("--rules <FILE>", "a file of your own filter rules").argParser(readRules),
    new Option(
      "--answer-tags <LIST>",
      "tags of blocks that are the answer, not code (default: the preset's)",
    ).argParser((text) => text.match(/[^\s,]+/g) ?? []),
    numeric("--repeat-window <N>", "how many tokens in a row must repeat to count as a loop", defaults.repeatWindow),
    numeric(
      "--repeat-count <N>",
      "how often those tokens must have come earlier in the response",
      defaults.repeatCount,
    ),
    numeric(
      "--script-share <F>",
      "a script with at least this share of a response's letters is not rare",
      defaults.scriptShare,
    ),
    new Option(
      "--length <RULE>",
      "what the bonus divides by: the response's full length, or its kept tokens (default: full)",
    ).choices(LENGTH_RULES),
    new Option("--ablation <NAME>", "one of the paper's other ways to use novelty (default: none)").choices(ABLATIONS),
    new Option("--estimator <NAME>", "compute the advantages in this way, even if the trainer logged its own").choices(
      ESTIMATORS,
    ),
    numeric("--gamma <F>", "γ, the weight of exploration in the shaped advantage", defaults.gamma),
    new Option("--gamma-schedule", "let γ fall along a cosine to a tenth by step 200"),
    numeric(
      "--alpha <F>",
      "α, the clip: the most that the bonus may add, as a fraction of the advantage's size",
      defaults.alpha,
    ),
    new Option(
      "--bonus-for <WHICH>",
      "the answers whose advantage the bonus may raise (default: all, as in the paper)",
    ).choices(BONUS_TARGETS),
    numeric(
      "--correct-at <F>",
      "the lowest reward that counts as right, for traces that are not labelled right or wrong",
      "worked out from the run",
    ),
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
