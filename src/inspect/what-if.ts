import { resolveSettings, SETTING_NAMES, type SettingOverrides, type Settings } from "../merci/settings";
import type { Lens } from "./changes";

/** A new preset brings its own values, even where others were saved or tried. */
export function tryAlso(trial: SettingOverrides, change: SettingOverrides): SettingOverrides {
  return { ...trial, ...("preset" in change && { top: null, answerTags: null }), ...change };
}

export function differingSettings({ settings, saved }: Lens): (keyof Settings)[] {
  return SETTING_NAMES.filter((name) => JSON.stringify(settings[name]) !== JSON.stringify(saved[name]));
}

/** `saved` is `savedOverrides` resolved; it is passed in so that the analyses made with it are found again. */
export function lensOf(savedOverrides: SettingOverrides, saved: Settings, trial: SettingOverrides): Lens {
  const lens = { settings: resolveSettings({ ...savedOverrides, ...trial }), saved };
  return differingSettings(lens).length > 0 ? lens : { settings: saved, saved };
}
