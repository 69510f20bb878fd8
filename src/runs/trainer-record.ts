import { resolveSettings, SETTING_NAMES, SettingError, type SettingOverrides } from "../method/settings";
import { known } from "../method/statistics";
import type { GroupAnalysis, TraceFigures } from "./analysis";

/** Well above what a run file's seven digits of u can cause. */
const TOLERANCE = 1e-3;

/** How far the shaped advantage that a trainer logged is from ours; null where they agree, or it logged none. */
export function gapToTrainer({ trace, shaping }: TraceFigures): number | null {
  const logged = trace.merci?.trainer?.shaped;
  const gap = logged == null || !shaping ? 0 : Math.abs(logged - shaping.shaped);
  return gap > TOLERANCE ? gap : null;
}

/** The settings in which the trainer's record differs from those in use. Null for none, or for a record we cannot use. */
export function trainerSettings({ traces, settings }: GroupAnalysis): SettingOverrides | null {
  const recorded = known(traces.map(({ trace }) => trace.merci?.trainer?.settings))[0];
  if (!recorded) return null;
  try {
    // A record from before these two settings existed is of a training that used neither.
    const theirs = resolveSettings({
      ...settings,
      estimator: null,
      bonusFor: "all",
      offTopicFilter: false,
      ...recorded,
    });
    const names = SETTING_NAMES.filter((name) => JSON.stringify(theirs[name]) !== JSON.stringify(settings[name]));
    return names.length > 0 ? Object.fromEntries(names.map((name) => [name, theirs[name]])) : null;
  } catch (error) {
    if (error instanceof SettingError) return null;
    throw error;
  }
}
