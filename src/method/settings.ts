import { rulesProblem, type UserRule } from "./noise/user-rules";

export const PRESETS = ["math", "sql"] as const;
export const ESTIMATORS = ["verl", "trl", "dr-grpo"] as const;
export const LENGTH_RULES = ["full", "kept"] as const;
export const BONUS_TARGETS = ["all", "right"] as const;

/** The paper's other two ways to use u. Its third ablation is `noiseFilter: false`. */
export const ABLATIONS = ["none", "cumulative-std", "token-level"] as const;

export type Preset = (typeof PRESETS)[number];
export type Estimator = (typeof ESTIMATORS)[number];
export type LengthRule = (typeof LENGTH_RULES)[number];

export interface Settings {
  preset: Preset;
  /** The share of a response's tokens that the percentile filter keeps. */
  top: number;
  minRun: number;
  /** The rules below act only while this is on. */
  noiseFilter: boolean;
  codeFilter: boolean;
  toolFilter: boolean;
  repetitionFilter: boolean;
  rareFilter: boolean;
  offTopicFilter: boolean;
  rules: readonly UserRule[];
  /** Blocks with these lower-case tags are the answer, not noise. */
  answerTags: readonly string[];
  repeatWindow: number;
  repeatCount: number;
  /** A script that makes up this share of a response's letters is not foreign to it. */
  scriptShare: number;
  length: LengthRule;
  ablation: (typeof ABLATIONS)[number];
  /** Null takes the logged advantage where there is one, and `verl` elsewhere. */
  estimator: Estimator | null;
  gamma: number;
  gammaSchedule: boolean;
  alpha: number;
  /** Whose advantage the bonus may raise. The paper's is `all`. */
  bonusFor: (typeof BONUS_TARGETS)[number];
  /** Null leaves it to each run's own rule. */
  correctAt: number | null;
}

export type SettingOverrides = { [Key in keyof Settings]?: Settings[Key] | null | undefined };

const COMMON = {
  minRun: 3,
  noiseFilter: true,
  codeFilter: true,
  toolFilter: true,
  repetitionFilter: true,
  rareFilter: true,
  offTopicFilter: false,
  rules: [],
  repeatWindow: 12,
  repeatCount: 3,
  scriptShare: 0.2,
  length: "full",
  ablation: "none",
  estimator: null,
  gamma: 0.4,
  gammaSchedule: false,
  alpha: 0.5,
  bonusFor: "all",
  correctAt: null,
} as const;

const PRESET_SETTINGS: Record<Preset, Settings> = {
  math: { ...COMMON, preset: "math", top: 0.3, answerTags: [] },
  sql: { ...COMMON, preset: "sql", top: 0.2, answerTags: ["sql", "sqlite"] },
};

type Rule = [accepts: (value: unknown) => boolean, expected: string];

const numeric = (accepts: (value: number) => boolean, expected: string): Rule => [
  (value) => typeof value === "number" && Number.isFinite(value) && accepts(value),
  expected,
];
const oneOf = (choices: readonly unknown[]): Rule => [
  (value) => choices.includes(value),
  `one of ${choices.join(", ")}`,
];
const COUNT = numeric((value) => Number.isInteger(value) && value >= 1, "a whole number, 1 or more");
const FRACTION = numeric((value) => value >= 0 && value <= 1, "a fraction from 0 to 1");
const SWITCH = oneOf([true, false]);

const RULES: Record<keyof Settings, Rule> = {
  preset: oneOf(PRESETS),
  top: FRACTION,
  minRun: COUNT,
  noiseFilter: SWITCH,
  codeFilter: SWITCH,
  toolFilter: SWITCH,
  repetitionFilter: SWITCH,
  rareFilter: SWITCH,
  offTopicFilter: SWITCH,
  rules: [Array.isArray, "a list of rules"],
  answerTags: [(value) => Array.isArray(value) && value.every((tag) => typeof tag === "string"), "a list of tags"],
  repeatWindow: COUNT,
  repeatCount: COUNT,
  scriptShare: FRACTION,
  length: oneOf(LENGTH_RULES),
  ablation: oneOf(ABLATIONS),
  estimator: oneOf(ESTIMATORS),
  gamma: numeric((value) => value >= 0, "a number, 0 or more"),
  gammaSchedule: SWITCH,
  // Above 1 the clip would let a negative advantage turn positive.
  alpha: FRACTION,
  bonusFor: oneOf(BONUS_TARGETS),
  correctAt: numeric(() => true, "a number"),
};

export const SETTING_NAMES = Object.keys(RULES) as (keyof Settings)[];

export class SettingError extends Error {
  constructor(
    readonly setting: keyof Settings,
    readonly problem: string,
  ) {
    super(`${setting} ${problem}`);
  }
}

/** The preset's values, with every override that is not null or undefined on top. */
export function resolveSettings(overrides: SettingOverrides = {}): Settings {
  const given = SETTING_NAMES.filter((name) => overrides[name] != null);
  for (const name of given) {
    const [accepts, expected] = RULES[name];
    if (!accepts(overrides[name])) {
      throw new SettingError(name, `must be ${expected}, not ${JSON.stringify(overrides[name])}.`);
    }
  }
  const problem = rulesProblem(overrides.rules ?? []);
  if (problem) throw new SettingError("rules", `cannot be used: ${problem}.`);
  return {
    ...PRESET_SETTINGS[overrides.preset ?? "math"],
    ...Object.fromEntries(given.map((name) => [name, overrides[name]])),
  };
}
