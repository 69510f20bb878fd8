import { compact, counted, excerpt, shortName } from "../common/text";
import { activeNoiseKinds, NOISE_KINDS, NOISE_RULES } from "../merci/noise/marks";
import { resolveSettings, type Settings } from "../merci/settings";
import { distinct } from "../merci/statistics";
import type { GroupAnalysis } from "./analysis";
import { NEVER_SCORED, type RunOutline } from "./run";
import { trainerDisagreement } from "./trainer-record";

export const ADVANTAGE_MISMATCH =
  "The logged advantages match no estimator. Likely causes: reward weights, batch scaling, or advantages that " +
  "were already shaped and are now shaped twice. Choose an estimator to compute them from the rewards instead.";

/** Pseudo-counts are then off by more than a factor of 2. */
export function isSaturated(visitWeight: number | undefined): boolean {
  return visitWeight !== undefined && visitWeight < 0.5;
}

export function saturationWarning(visitWeight: number): string {
  return (
    `The head was fitted on more states than it can tell apart: one visit counts as about ${visitWeight.toFixed(2)}, ` +
    "so pseudo-counts read low and more of u is coin noise. A head fitted on fewer traces counts better."
  );
}

/** Named only where they are not the preset's. */
const RARELY_SET = ["answerTags", "repeatWindow", "repeatCount", "scriptShare", "estimator", "correctAt"] as const;

export function describeSettings(settings: Settings): string {
  const { preset, top, minRun, length, ablation, gamma, alpha, gammaSchedule } = settings;
  const builtIn = NOISE_KINDS.filter((kind) => NOISE_RULES[kind].setting);
  const noise = activeNoiseKinds(settings).filter((kind) => builtIn.includes(kind));
  const rules = settings.rules
    .filter(({ off }) => !off)
    .map(({ name, action }) => `your rule “${excerpt(name, 40)}” (${action})`);
  const usual = resolveSettings({ preset });
  const unusual = RARELY_SET.filter((name) => String(settings[name]) !== String(usual[name]));
  const parts = [
    `top ${compact(100 * top)}%`,
    `runs of ${minRun}`,
    `noise filter ${noise.length === builtIn.length ? "on" : noise.length === 0 ? "off" : `for ${noise.join(" and ")} only`}`,
    ...rules,
    ...(length === "kept" ? ["divided by kept tokens"] : []),
    ...(ablation === "none" ? [] : [`the ${ablation} ablation`]),
    `γ = ${gamma}${gammaSchedule ? " falling with the step, where there is one" : ""}`,
    `α = ${alpha}`,
    ...unusual.map((name) => `${name} ${excerpt(String(settings[name]), 80) || "none"}`),
  ];
  return `Preset ${preset}: ${parts.join(", ")}.`;
}

/** Every advantage is 0, and the clip allows 0 no rise. A logged advantage can be non-zero despite equal rewards. */
export function isInert({ equalRewards, traces }: GroupAnalysis): boolean {
  return equalRewards && traces.every(({ advantage }) => !advantage);
}

export function groupTitle({ name, step }: Pick<GroupAnalysis, "name" | "step">): string {
  return `group ${shortName(name, 40)}${step === null ? "" : `, step ${step}`}`;
}

export interface GroupNote {
  /** A word or two, for a row. */
  mark: string;
  text: string;
}

/** What a reader must know before believing this group's numbers. */
export function notesOf(
  group: GroupAnalysis,
  { usualGroupSize: usualSize, isBeingRead }: Pick<RunOutline, "usualGroupSize" | "isBeingRead">,
): GroupNote[] {
  const { traces } = group;
  const isUnscored = traces.every(({ unscored }) => unscored === NEVER_SCORED);
  const disagreement = trainerDisagreement(group);
  const count = (test: (trace: (typeof traces)[number]) => unknown): number => traces.filter(test).length;
  const share = (part: number): string => `${part} of ${counted(traces.length, "trace")}`;
  const fitted = count(({ trace }) => trace.merci?.fitted_on);
  const unrewarded = count(({ advantage }) => advantage === null);
  const visitWeight = traces.map(({ trace }) => trace.merci?.head?.visit_weight).find((weight) => weight !== undefined);
  const notes: [applies: boolean, mark: string, text: string][] = [
    [
      isBeingRead,
      "reading",
      "The run is still being read. If more of this group's traces turn up, its numbers change.",
    ],
    [isUnscored, "not scored", "This group is not scored yet, so it has rewards and advantages but no bonuses."],
    [
      isInert(group),
      "equal rewards",
      "All rewards are equal, so every advantage is 0 and the clip keeps it there: the bonus has no effect.",
    ],
    [
      group.partial && !isUnscored,
      "partial",
      `No score for ${share(count(({ scored }) => !scored))}. Those count in the reward statistics, but not in μ or σ.`,
    ],
    [traces.length === 1, "group of one", "A group of one has nothing to be compared with, so its exploration is 0."],
    [
      traces.length > 1 && traces.length !== usualSize,
      "unusual size",
      `This group has ${traces.length} traces, and most in the run have ${usualSize}.`,
    ],
    [unrewarded > 0, "no reward", `No reward for ${share(unrewarded)}, so no advantage to shape there.`],
    [group.advantageMismatch && count((t) => t.advantageSource === "logged") > 0, "odd advantages", ADVANTAGE_MISMATCH],
    [
      fitted > 0,
      "fitted on",
      `The head was fitted on ${share(fitted)} here. It has counted their states already, which lowers their u.`,
    ],
    [isSaturated(visitWeight), "full head", saturationWarning(visitWeight ?? 1)],
    [
      distinct(traces.map(({ trace }) => trace.merci?.head?.fingerprint)).length > 1,
      "mixed heads",
      "These traces were scored by different heads, so their bonuses are not comparable.",
    ],
    [disagreement !== null, "trainer differs", disagreement ?? ""],
  ];
  return notes.filter(([applies]) => applies).map(([, mark, text]) => ({ mark, text }));
}
