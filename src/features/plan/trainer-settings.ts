/** Settings as the Python package takes them. */
import { shellWord } from "../../common/text";
import { resolveSettings, SETTING_NAMES, type Settings } from "../../method/settings";

/** The trainer has no estimator and no `correctAt`, and reads rules from a file whose path we do not know. */
const NOT_PASSED: (keyof Settings)[] = ["preset", "estimator", "correctAt", "rules"];
/** The schedule is among these because the trainer's default differs from ours. */
const ALWAYS_PASSED: (keyof Settings)[] = ["top", "gamma", "gammaSchedule", "alpha"];

export interface TrainerSettings {
  verl: string;
  trl: string;
}

function inPython(value: unknown): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (!Array.isArray(value)) return JSON.stringify(value);
  return `(${value.map(inPython).join(", ")}${value.length === 1 ? "," : ""})`;
}

const inHydra = (value: unknown): string =>
  Array.isArray(value) ? JSON.stringify(value) : typeof value === "string" ? value : inPython(value);

/** Null under the token-level ablation, which the trainer does not have. */
export function trainerSettingsOf(settings: Settings): TrainerSettings | null {
  if (settings.ablation === "token-level") return null;
  const { preset } = settings;
  const usual = resolveSettings({ preset });
  const passed = SETTING_NAMES.filter((name) => !NOT_PASSED.includes(name))
    .filter((name) => ALWAYS_PASSED.includes(name) || JSON.stringify(settings[name]) !== JSON.stringify(usual[name]))
    .map((name) => [name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), settings[name]] as const);
  const overrides = passed.map(([name, value]) => shellWord(`merci.${name}=${inHydra(value)}`));
  const keywords = [["preset", preset] as const, ...passed].map(([name, value]) => `${name}=${inPython(value)}`);
  return {
    verl: [`+merci=${preset}`, ...overrides].join(" "),
    trl: `merci=MerciConfig(settings=Settings(${keywords.join(", ")}))`,
  };
}
