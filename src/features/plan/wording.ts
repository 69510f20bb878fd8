/** What the plan says in sentences. Each reads its figures from the table's rows. */
import type { Host } from "../../common/remedies";
import { counted, percent, percentOrUnder, signed } from "../../common/text";
import { known } from "../../method/statistics";
import { describeRightRule } from "../../runs/outcome/wording";
import { describeFarming } from "../farming/wording";
import { ADVANTAGE_MISMATCH } from "../trace/wording/cautions";
import { isRightUnknown, type OtherMethod, type Plan, type PlanRow } from "./plan";
import { describeVariant, METHOD_WORDS, outOf } from "./table";
import { FEWEST_PROMPTS, type Estimate } from "./tally";

export const PLAN_SCOPE =
  "This shows what each method would pay for on these rollouts. It does not show what training with it would do.";

export const FARMING_UNTESTED =
  "The farming test puts useless text into some right traces, and shows whether the bonus pays for it.";

export const NO_ADVANTAGES =
  "has no rewards and no logged advantages, so there is nothing for a bonus to change. Grade its traces first.";

/** From here on, the clip is said to limit what γ can do. */
const OFTEN_CLIPPED = 1 / 3;
const STRONG_AGREEMENT = 0.5;

const rowNamed = ({ rows }: Plan, name: string): PlanRow | undefined => rows.find((row) => row.name === name);

function describeCorrelation({ value, interval }: Estimate): string {
  const range = interval && `, 95% interval ${interval.map((end) => signed(end, 2)).join(" to ")}`;
  return `correlation ${signed(value, 2)}${range ?? ""}`;
}

function aboutFlatGroups({ flatGroups, groups }: Plan): string | null {
  if (flatGroups === 0) return null;
  return `In ${outOf(flatGroups, groups)} groups every advantage is 0, as when all rewards are equal, and MERCI can change nothing there.`;
}

function aboutWrongAnswers(plan: Plan, { figures }: PlanRow): string | null {
  const { added, wrong_share: wrong } = figures;
  if (!added) return null;
  if (added.value === 0) return "With these settings, MERCI changes no advantage.";
  const opening = `MERCI adds ${percentOrUnder(added.value)} to the total size of the advantages`;
  if (!wrong) return `${opening}.`;
  if (wrong.value === 0) return `${opening}, and none of that goes to wrong answers.`;
  const shuffled = rowNamed(plan, "shuffled")?.figures.wrong_share;
  const byChance =
    shuffled && shuffled.value > 0 ? ` Shuffled bonuses would give them ${percent(shuffled.value)}.` : "";
  const range = wrong.interval ? ` (95% interval ${wrong.interval.map(percent).join(" to ")})` : "";
  return `${opening}, and ${percentOrUnder(wrong.value)} of that goes to wrong answers${range}, which mostly softens their penalty.${byChance}`;
}

function aboutClip({ rows, settings }: Plan, { winners, clipped, figures }: PlanRow): string | null {
  if (winners === 0 || !figures.added?.value) return null;
  const isOften = clipped / winners >= OFTEN_CLIPPED;
  const opening = `The clip ${isOften ? "already " : ""}limits ${outOf(clipped, winners)} traces that the bonus raises`;
  const larger = rows.find(({ variant }) => variant?.setting === "gamma" && variant.value > settings.gamma);
  if (!larger) return `${opening}.`;
  const [now, then] = [figures.added, larger.figures.added!].map(({ value }) => percentOrUnder(value));
  const [from, to] = [settings.gamma, larger.variant!.value];
  const rise =
    to === 2 * from ? `Doubling γ to ${to}` : `Going from γ = ${from} to ${describeVariant(larger.variant!)}`;
  return `${opening}. ${rise} would ${now === then ? `leave what is added at ${now}` : `take what is added from ${now} to ${then}`}.`;
}

function aboutLength({ figures: { length_correlation: length } }: PlanRow): string | null {
  if (!length?.interval || length.interval[0] * length.interval[1] <= 0) return null;
  return `Within a group, MERCI pays ${length.value > 0 ? "longer" : "shorter"} traces more (${describeCorrelation(length)}).`;
}

/** Shuffled bonuses agree with MERCI a little too, since the same clip limits both. */
function aboutWording(plan: Plan): string | null {
  if (plan.isWordingOnly) return null;
  const [words, chance] = ["ngram", "shuffled"].map((name) => rowNamed(plan, name)?.figures.merci_agreement);
  if (!words?.interval || !chance || words.interval[0] <= Math.max(0, chance.interval?.[1] ?? chance.value))
    return null;
  const likeness =
    words.value >= STRONG_AGREEMENT ? "tends to pay the same traces as MERCI" : "agrees with MERCI only in part";
  return `A count of word trigrams, which sees only wording, ${likeness} (${describeCorrelation(words)}).`;
}

function aboutUnscored(plan: Plan): string[] {
  const wrong = rowNamed(plan, "ngram")?.figures.wrong_share;
  return known([
    "This run has no scores, so the table has only the methods that need none. Score it to add MERCI.",
    wrong &&
      `A bonus for new wording alone would give ${percentOrUnder(wrong.value)} of what it adds to wrong answers.`,
  ]);
}

/** What matters most, for above the table. */
export function summaryOf(plan: Plan): string[] {
  const merci = rowNamed(plan, "merci");
  if (!merci) return known([...aboutUnscored(plan), aboutFlatGroups(plan)]);
  return known([
    aboutWrongAnswers(plan, merci),
    plan.farming && describeFarming(plan.farming),
    aboutClip(plan, merci),
    aboutLength(merci),
    aboutWording(plan),
    aboutFlatGroups(plan),
  ]);
}

/** What could make the table mislead. */
export function warningsOf(plan: Plan): string[] {
  const { rows, groups, gradedGroups, mismatchedGroups, misjudgedTraces, settings } = plan;
  const isForRight = settings.bonusFor === "right" || rowNamed(plan, "merci-for-right") !== undefined;
  const scored = rowNamed(plan, "merci")?.groups ?? groups;
  return known([
    plan.isWordingOnly
      ? "This run was scored by wording only, with no model. Its MERCI rows show the ngram recipe, and a backbone may pay other traces."
      : null,
    mismatchedGroups > 0 ? `In ${counted(mismatchedGroups, "group")}: ${ADVANTAGE_MISMATCH}` : null,
    scored < groups && rows.some((row) => row.groups > scored)
      ? `Only ${outOf(scored, groups)} groups are scored. The rows that need no scores cover more groups than MERCI's do.`
      : null,
    isForRight && (misjudgedTraces > 0 || isRightUnknown(plan))
      ? `A bonus for right answers only goes by each trace's own verdict or reward, as a trainer must. Here that ${misjudgedTraces > 0 ? `misjudges ${counted(misjudgedTraces, "trace")}` : "may not show which are right"}, so log a verdict before you train with it.`
      : null,
    gradedGroups > 0
      ? `In ${counted(gradedGroups, "group")}, advantages depend on more than being right. Pass@k training and MaxRL use only that, so their rows include dropping the rest of the reward.`
      : null,
  ]);
}

function aboutMissing(plan: Plan): string | null {
  const missing = (["unlikeliness", "entropy"] satisfies OtherMethod[]).filter((name) => !rowNamed(plan, name));
  if (missing.length < 2) return null;
  const [first, second] = missing.map((name) => METHOD_WORDS[name][0]);
  return `${first} and the ${second!.toLowerCase()} need the policy's log-probabilities and entropies. Scoring on the command line records them, if you name the policy.`;
}

/** How to read the table, for below it. */
export function notesOf(plan: Plan, host: Host): string[] {
  return known([
    `The ranges are 95% intervals over prompts. A figure has none if fewer than ${FEWEST_PROMPTS} prompts bear on it, or if they all agree.`,
    isRightUnknown(plan)
      ? "The rewards do not show which traces are right, so the table has no figure and no method that needs that."
      : describeRightRule(plan.rule, host),
    rowNamed(plan, "maxrl")
      ? "Pass@k training and MaxRL replace the advantage, so any smaller penalty counts as added to a wrong answer."
      : null,
    aboutMissing(plan),
  ]);
}

/** Whether the off-topic filter is a remedy that is still to be tried. */
export const mayFilterHelp = ({ farming, settings }: Plan): boolean =>
  farming !== null && farming.farmable !== "no" && settings.noiseFilter && !settings.offTopicFilter;

export const describeCoverage = ({ groups, prompts }: Plan): string =>
  `${counted(groups, "group")} of ${counted(prompts, "prompt")}`;

/** What the settings to paste leave unsaid. */
export function trainerNotesOf({ settings, isWordingOnly }: Plan): string[] {
  const { ablation, gammaSchedule, rules, estimator, bonusFor } = settings;
  if (ablation === "token-level") return ["The trainers do not have the token-level ablation."];
  return known([
    isWordingOnly
      ? 'To count wording only there too, add merci.recipe=ngram in verl, or recipe="ngram" in MerciConfig.'
      : null,
    gammaSchedule
      ? null
      : "These keep γ constant, as the table does. Leave out gamma_schedule to lower it to a tenth by step 200, as the paper does.",
    bonusFor === "right"
      ? "Unless right answers earn 1 and others less, give a verdict: acc from verl's reward function, or correct_by in MerciConfig."
      : null,
    rules.some(({ off }) => !off)
      ? "Add your rules too: merci.rules=FILE in verl, or rules=load_rules(FILE) in Settings."
      : null,
    estimator
      ? `The table uses the ${estimator} estimator. In training, your trainer's own options choose that.`
      : null,
  ]);
}
