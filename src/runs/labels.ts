/** Groups and settings in a few words, for headings, rows and footers. */
import { compact, excerpt, shortName } from "../common/text";
import { activeNoiseKinds, NOISE_RULES } from "../method/noise/marks";
import { resolveSettings, type Settings } from "../method/settings";
import type { GroupHeading } from "./run";

export function groupTitle({ name, step, label }: Pick<GroupHeading, "name" | "step"> & Partial<GroupHeading>): string {
  return `${label ? `“${excerpt(label, 48)}”` : `group ${shortName(name, 40)}`}${step === null ? "" : `, step ${step}`}`;
}

/** For a tab or a row. */
export function groupLabel({ name, label }: Pick<GroupHeading, "name" | "label">, limit: number): string {
  return label ? excerpt(label, limit) : shortName(name, limit);
}

/** Named only where they are not the preset's. */
const RARELY_SET = ["answerTags", "repeatWindow", "repeatCount", "scriptShare", "estimator", "correctAt"] as const;

export function describeSettings(settings: Settings): string {
  const { preset, top, minRun, length, ablation, gamma, alpha, gammaSchedule } = settings;
  const usual = resolveSettings({ preset });
  const builtIn = activeNoiseKinds(usual).filter((kind) => NOISE_RULES[kind].setting);
  const active = activeNoiseKinds(settings);
  const noise = active.filter((kind) => builtIn.includes(kind));
  const rules = settings.rules
    .filter(({ off }) => !off)
    .map(({ name, action }) => `your rule “${excerpt(name, 40)}” (${action})`);
  const unusual = RARELY_SET.filter((name) => String(settings[name]) !== String(usual[name]));
  const parts = [
    `top ${compact(100 * top)}% of tokens`,
    `stretches of ${minRun} or more`,
    `noise filter ${noise.length === builtIn.length ? "on" : noise.length === 0 ? "off" : `for ${noise.join(" and ")} only`}`,
    ...(active.includes("off-topic") ? ["off-topic filter on"] : []),
    ...rules,
    ...(length === "kept" ? ["bonus divided by the number of kept tokens"] : []),
    ...(ablation === "none" ? [] : [`the ${ablation} ablation`]),
    `weight γ = ${gamma}${gammaSchedule ? " (falling over the training steps)" : ""}`,
    `clip α = ${alpha}`,
    ...(settings.bonusFor === "right" ? ["bonus for right answers only"] : []),
    ...unusual.map((name) => `${name} ${excerpt(String(settings[name]), 80) || "none"}`),
  ];
  return `Preset ${preset}: ${parts.join(", ")}.`;
}
