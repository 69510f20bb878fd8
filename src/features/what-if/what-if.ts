import { resolveSettings, SETTING_NAMES, type SettingOverrides, type Settings } from "../../method/settings";
import { describeSettings } from "../../runs/labels";
import type { SettingsInUse } from "./changes";

const OF_THE_PRESET = { top: null, answerTags: null };

/** A preset that is chosen ends what was tried of its own settings. */
export function tryAlso(trial: SettingOverrides, change: SettingOverrides): SettingOverrides {
  const kept = Object.entries(trial).filter(([name]) => !("preset" in change && name in OF_THE_PRESET));
  return { ...Object.fromEntries(kept), ...change };
}

/** Another preset than the saved one brings its own values, even where others were saved. */
export function overridesIn(trial: SettingOverrides, saved: Settings): SettingOverrides {
  return (trial.preset ?? saved.preset) === saved.preset ? trial : { ...OF_THE_PRESET, ...trial };
}

/** Every setting back at its default. The user's rules stay, and have switches of their own. */
export const DEFAULTS: SettingOverrides = Object.fromEntries(
  SETTING_NAMES.filter((name) => name !== "rules").map((name) => [name, name === "preset" ? "math" : null]),
);

export function differingSettings({ settings, saved }: SettingsInUse): (keyof Settings)[] {
  return SETTING_NAMES.filter((name) => JSON.stringify(settings[name]) !== JSON.stringify(saved[name]));
}

/** `saved` is `savedOverrides` resolved; it is passed in so that the analyses made with it are found again. */
export function settingsInUse(
  savedOverrides: SettingOverrides,
  saved: Settings,
  trial: SettingOverrides,
): SettingsInUse {
  const inUse = { settings: resolveSettings({ ...savedOverrides, ...overridesIn(trial, saved) }), saved };
  return differingSettings(inUse).length > 0 ? inUse : { settings: saved, saved };
}

export function describeSettingsInUse({ settings, saved }: SettingsInUse): string {
  return `${settings === saved ? "" : "A what-if is on. "}${describeSettings(settings)}`;
}
