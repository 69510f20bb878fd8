/** What MERCI, its variants and its rivals would pay for on one run. */
import { groups as groupsBy } from "d3-array";
import type { Settings } from "../../method/settings";
import { allEqual, known } from "../../method/statistics";
import { rightRuleOf } from "../../runs/outcome/decide";
import { isWrong, outcomeOf, type RightRule } from "../../runs/outcome/right-rule";
import { provenanceOf } from "../../runs/provenance";
import { firstToShow, type GroupOutline, type Run } from "../../runs/run";
import { farmingOf, type Farming } from "../farming/farming";
import { matchTrials, triedGroupOf } from "../farming/trials";
import type { ServedRun } from "../served-run";
import { payoutOf, plannedGroups, type Payout, type PlannedGroup, type PlannedTrace } from "./payouts";
import { answerRarityGains, maxRlGains, passAtKGains, unlikelinessGains } from "./rivals";
import { FIGURE_KEYS, Tally, type Estimate, type FigureKey, type Sums } from "./tally";
import { variantsOf, type Variant } from "./variants";

/** In the order of the table, after MERCI's rows. */
export const OTHER_METHODS = [
  "ngram",
  "shuffled",
  "answer-rarity",
  "pass-at-k",
  "maxrl",
  "unlikeliness",
  "entropy",
] as const;
export type OtherMethod = (typeof OTHER_METHODS)[number];

export interface PlanRow extends Pick<Sums, "groups" | "affected" | "winners" | "clipped"> {
  name: string;
  variant: Variant | null;
  figures: Record<FigureKey, Estimate | null>;
}

export interface Plan {
  name: string;
  settings: Settings;
  rule: RightRule;
  /** The run was scored by the ngram recipe. */
  isWordingOnly: boolean;
  /** Of pass@k training. */
  k: number;
  /** These counts leave out the groups with no advantages. */
  prompts: number;
  groups: number;
  /** Groups whose advantages are all 0. */
  flatGroups: number;
  /** Groups whose rewards differ among the right traces or among the others. */
  gradedGroups: number;
  /** Groups whose logged advantages match no estimator. */
  mismatchedGroups: number;
  /** Traces that the run's rule judges otherwise than `bonusFor` does. */
  misjudgedTraces: number;
  /** Only of the methods that the run allows. */
  rows: PlanRow[];
  /** Null until the farming test is run. */
  farming: Farming | null;
}

export const isRightUnknown = ({ rule }: Plan): boolean => rule.source === "unknown" && !rule.keepsVerdicts;

/** How often each answer has been given to one prompt. */
type AnswerCounts = Map<string, number>;

function withAnswers(earlier: AnswerCounts, traces: readonly PlannedTrace[]): AnswerCounts {
  const counts = new Map(earlier);
  for (const answer of known(traces.map((trace) => trace.answer))) counts.set(answer, (counts.get(answer) ?? 0) + 1);
  return counts;
}

/** The rivals that need to know which traces are right, which only the whole run decides. */
function judgedPayouts(
  traces: readonly PlannedTrace[],
  right: readonly boolean[],
  answers: AnswerCounts,
  { k, settings }: Plan,
): Record<string, Payout> {
  const advantages = traces.map(({ advantage }) => advantage);
  const logProbs = known(traces.map(({ meanLogProb }) => meanLogProb));
  const counts = traces.map(({ answer }) => (answer === null ? null : answers.get(answer)!));
  const gains: Partial<Record<OtherMethod, number[] | null>> = {
    "answer-rarity": answerRarityGains(counts, right),
    "pass-at-k": passAtKGains(advantages, right, k),
    maxrl: maxRlGains(advantages, right),
    unlikeliness:
      logProbs.length < traces.length ? null : unlikelinessGains(logProbs, right, settings.estimator ?? "verl"),
  };
  return Object.fromEntries(Object.entries(gains).flatMap(([name, own]) => (own ? [[name, payoutOf(own)]] : [])));
}

/** Each prompt's groups together and in the order of their steps, so that only one prompt's answers are held. */
const byPromptAndStep = ({ groups }: Run): number[] =>
  groupsBy(groups, ({ prompt }) => prompt).flatMap(([, same]) =>
    same.sort((a, b) => (a.step ?? -1) - (b.step ?? -1)).map(({ index }) => index),
  );

export async function planOf(settings: Settings, served: ServedRun): Promise<Plan> {
  const run = await served.summarise({ summaries: plannedGroups, settings });
  const plan: Plan = {
    ...{ name: run.name, settings, rule: rightRuleOf(run, settings), rows: [] },
    isWordingOnly: provenanceOf(served.tracesOf(firstToShow(run)) ?? []).wording.length > 0,
    farming: farmingOf(matchTrials(run, served.trials?.()).map(triedGroupOf), settings),
    // With k above half of the group, pass@k training leaves few groups anything to learn from.
    k: run.usualGroupSize >= 8 ? 4 : 2,
    ...{ prompts: 0, groups: 0, flatGroups: 0, gradedGroups: 0, mismatchedGroups: 0, misjudgedTraces: 0 },
  };
  const tallies = new Map<string, Tally>();
  let [last, answers, hasAnswers] = [-1, new Map<string, number>(), false];

  function visit(_: Run, group: GroupOutline): void {
    const { planned } = plannedGroups.of(run, group, settings);
    const { traces, payouts, advantageMismatch } = JSON.parse(planned) as PlannedGroup;
    if (traces.length === 0) return;
    if (group.prompt !== last) plan.prompts++;
    answers = withAnswers(group.prompt === last ? answers : new Map<string, number>(), traces);
    hasAnswers ||= answers.size > 0;
    last = group.prompt;

    const outcomes = traces.map(({ evidence }) => outcomeOf(evidence, plan.rule));
    const right = known(outcomes.map((outcome) => outcome.right));
    const advantages = traces.map(({ advantage }) => advantage);
    if (right.length === traces.length) {
      Object.assign(payouts, judgedPayouts(traces, right, answers, plan));
      const isEven = (side: boolean): boolean => allEqual(advantages.filter((_, at) => right[at] === side));
      plan.gradedGroups += Number(!isEven(true) || !isEven(false));
    }
    plan.groups++;
    plan.misjudgedTraces += outcomes.filter((one, at) => one.right === !traces[at]!.isRightAlone).length;
    plan.flatGroups += Number(advantages.every((advantage) => advantage === 0));
    plan.mismatchedGroups += Number(advantageMismatch && settings.estimator === null);
    const facts = {
      ...{ prompt: plan.prompts, advantages, merci: payouts["merci"] },
      lengths: traces.map(({ length }) => length),
      isWrong: outcomes.map((outcome) => (outcome.right === null ? null : isWrong(outcome))),
    };
    for (const [name, payout] of Object.entries(payouts))
      (tallies.get(name) ?? tallies.set(name, new Tally()).get(name)!).add(facts, payout);
  }
  await served.walk(visit, byPromptAndStep(run));
  if (!hasAnswers) tallies.delete("answer-rarity");
  if (isRightUnknown(plan)) tallies.delete("merci-for-right");

  const rowOf = (name: string, variant: Variant | null = null): PlanRow[] => {
    const tally = tallies.get(name);
    if (!tally) return [];
    const { groups, affected, winners, clipped } = tally.total;
    const figures = Object.fromEntries(FIGURE_KEYS.map((key) => [key, tally.estimate(key)])) as PlanRow["figures"];
    return [{ name, variant, groups, affected, winners, clipped, figures }];
  };
  const varied = variantsOf(settings).flatMap((variant) => rowOf(variant.name, variant));
  return { ...plan, rows: [...rowOf("merci"), ...varied, ...OTHER_METHODS.flatMap((name) => rowOf(name))] };
}
