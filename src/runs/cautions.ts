import { compact, excerpt, shortName } from "../common/text";
import { activeNoiseKinds, NOISE_KINDS, NOISE_RULES } from "../merci/noise/marks";
import { resolveSettings, type Settings } from "../merci/settings";
import { distinct, known } from "../merci/statistics";
import type { GroupAnalysis, GroupFigures, TraceFigures } from "./analysis";
import { NEVER_SCORED, type GroupHeading, type RunOutline } from "./run";
import { gapToTrainer, trainerDisagreement } from "./trainer-record";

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
export function isInert({ equalRewards, traces }: GroupFigures): boolean {
  return equalRewards && traces.every(({ advantage }) => !advantage);
}

export function groupTitle({ name, step, label }: Pick<GroupHeading, "name" | "step"> & Partial<GroupHeading>): string {
  return `${label ? `“${excerpt(label, 48)}”` : `group ${shortName(name, 40)}`}${step === null ? "" : `, step ${step}`}`;
}

/** For a tab or a row. */
export function groupLabel({ name, label }: Pick<GroupHeading, "name" | "label">, limit: number): string {
  return label ? excerpt(label, limit) : shortName(name, limit);
}

export interface GroupCaution {
  /** A word or two, for a row. */
  mark: string;
  text: string;
}

/** What a group's notes are made from. */
export interface GroupFacts {
  size: number;
  isUnscored: boolean;
  isInert: boolean;
  hasOddAdvantages: boolean;
  hasMixedHeads: boolean;
  trainerDiffers: boolean;
  /** Numbers of traces. */
  unscored: number;
  unrewarded: number;
  fitted: number;
  visitWeight: number;
}

export function factsOf(group: GroupFigures): GroupFacts {
  const { traces } = group;
  const count = (test: (trace: TraceFigures) => unknown): number => traces.filter(test).length;
  return {
    size: traces.length,
    isUnscored: traces.every(({ unscored }) => unscored === NEVER_SCORED),
    isInert: isInert(group),
    hasOddAdvantages: group.advantageMismatch && traces.some(({ advantageSource }) => advantageSource === "logged"),
    hasMixedHeads: distinct(traces.map(({ trace }) => trace.merci?.head?.fingerprint)).length > 1,
    trainerDiffers: traces.some((trace) => gapToTrainer(trace) !== null),
    unscored: count(({ scored }) => !scored),
    unrewarded: count(({ advantage }) => advantage === null),
    fitted: count(({ trace }) => trace.merci?.fitted_on),
    visitWeight: known(traces.map(({ trace }) => trace.merci?.head?.visit_weight))[0] ?? 1,
  };
}

type RunFacts = Pick<RunOutline, "usualGroupSize" | "isBeingRead">;

/** What a reader must know before believing this group's numbers. */
export function cautionsAbout(group: GroupAnalysis, run: RunFacts): GroupCaution[] {
  return cautionsFrom(factsOf(group), run, trainerDisagreement(group) ?? "");
}

export function marksOf(facts: GroupFacts, run: RunFacts): string[] {
  return cautionsFrom(facts, run, "").map(({ mark }) => mark);
}

function cautionsFrom(
  facts: GroupFacts,
  { usualGroupSize: usualSize, isBeingRead }: RunFacts,
  disagreement: string,
): GroupCaution[] {
  const { size, isUnscored, unscored, unrewarded, fitted, visitWeight } = facts;
  const share = (part: number): string => `${part} of ${size} trace${size === 1 ? "" : "s"}`;
  const notes: [applies: boolean, mark: string, text: string][] = [
    [
      isBeingRead,
      "reading",
      "The run is still being read. If more of this group's traces turn up, its numbers change.",
    ],
    [isUnscored, "not scored", "This group is not scored yet, so it has rewards and advantages but no bonuses."],
    [
      facts.isInert,
      "equal rewards",
      "All rewards are equal, so every advantage is 0 and the clip keeps it there: the bonus has no effect.",
    ],
    [
      unscored > 0 && !isUnscored,
      "partial",
      `No score for ${share(unscored)}. Those count in the reward statistics, but not in μ or σ.`,
    ],
    [size === 1, "group of one", "A group of one has nothing to be compared with, so its exploration is 0."],
    [
      size > 1 && size !== usualSize,
      "unusual size",
      `This group has ${size} traces, and most in the run have ${usualSize}.`,
    ],
    [unrewarded > 0, "no reward", `No reward for ${share(unrewarded)}, so no advantage to shape there.`],
    [facts.hasOddAdvantages, "odd advantages", ADVANTAGE_MISMATCH],
    [
      fitted > 0,
      "fitted on",
      `The head was fitted on ${share(fitted)} here. It has counted their states already, which lowers their u.`,
    ],
    [isSaturated(visitWeight), "full head", saturationWarning(visitWeight)],
    [
      facts.hasMixedHeads,
      "mixed heads",
      "These traces were scored by different heads, so their bonuses are not comparable.",
    ],
    [facts.trainerDiffers, "trainer differs", disagreement],
  ];
  return notes.filter(([applies]) => applies).map(([, mark, text]) => ({ mark, text }));
}
