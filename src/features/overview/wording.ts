// An overview in words, for the terminal and the page alike.
import type { Host } from "../../common/remedies";
import { OUTLINE_IS_AN_ESTIMATE } from "../outline/wording";
import { counted, decimal, percent, percentOrUnder } from "../../common/text";
import { known, sum } from "../../method/statistics";
import { describeOutcomes } from "./collapse";
import { valueOver } from "./curves";
import { eventsOf, failuresAmong } from "./events/story";
import { describeFiltered, isBentByFilter } from "./filtered-dumps";
import type { SummarisedGroup } from "./group-summary";
import { isCutOffJudged, numberedSteps, unscoredShare, type Overview, type StepRange } from "./overview";
import { FEWEST_STEPS } from "./run-collapse";
import { WORDING_ONLY } from "../trace/wording/provenance";
import { describeRightRule } from "../../runs/outcome/wording";

const FEW_SHARED_PROMPTS = 0.2;
/** The share of the groups with equal rewards that is worth a sentence, over the run or by its end. */
const MANY_EQUAL = 0.5;
/** As a share of the right traces. Two graders always differ on a few. */
const MANY_UNREWARDED = 0.05;

export const describeRange = ([from, to]: StepRange): string =>
  from === to ? `step ${from}` : `steps ${from} to ${to}`;

function groupsWhere({ steps }: Overview, test: (step: number) => boolean): SummarisedGroup[] {
  return steps.filter(({ step }) => step !== null && test(step)).flatMap(({ groups }) => groups);
}

/** "from 0.31 to 0.45"; null where either end lacks the figure. */
function move(
  { curves }: Overview,
  key: string,
  ends: readonly (readonly SummarisedGroup[])[],
  places = 2,
): string | null {
  const values = known(
    ends.map((groups) =>
      valueOver(
        groups,
        curves.find((curve) => curve.key === key)!,
      ),
    ),
  );
  return values.length < ends.length ? null : values.map((value) => decimal(value, places)).join(" to ");
}

function went(figures: string): string {
  const [from, to] = figures.split(" to ");
  return from === to ? `stayed at ${from}` : `went from ${figures}`;
}

function onRewards(overview: Overview): string {
  const { k, groups, isFiltered } = overview;
  const steps = numberedSteps(overview);
  const span = Math.max(1, Math.floor(steps.length / 5));
  const ranges: StepRange[] =
    steps.length > 1
      ? [
          [steps[0]!, steps[span - 1]!],
          [steps.at(-span)!, steps.at(-1)!],
        ]
      : [];
  const ends =
    ranges.length > 0
      ? ranges.map(([from, to]) => groupsWhere(overview, (step) => from <= step && step <= to))
      : [groups];
  const [reward, pass] = [
    move(overview, "mean_reward", ends),
    k > 1 && !isFiltered ? move(overview, `pass@${k}`, ends) : null,
  ];
  if (reward === null)
    return groups.some(({ group }) => group.rewards.count > 0)
      ? "Only some steps have rewards."
      : "The traces have no rewards.";
  const subject = `the mean reward${isFiltered ? " of the groups that passed the trainer's filter" : ""}`;
  const accuracy = isFiltered ? null : move(overview, "pass@1", ends);
  const isApart = accuracy !== null && accuracy !== reward;
  if (ranges.length === 0)
    return `Over ${counted(groups.length, "group")}, ${subject} is ${reward}${isApart ? `, ${pass ? "" : "and "}pass@1 is ${accuracy}` : ""}${pass ? `, and pass@${k} is ${pass}` : ""}.`;
  const when =
    span > 1 ? `From the first ${span} steps to the last ${span}` : `From step ${steps[0]} to step ${steps.at(-1)}`;
  return `${when}, ${subject} ${went(reward)}${isApart ? `, ${pass ? "" : "and "}pass@1 ${went(accuracy)}` : ""}${pass ? `, and pass@${k} ${went(pass)}` : ""}.`;
}

/** A longer run's diversity is told by its events. */
function onDiversity(overview: Overview): string[] {
  const { groups } = overview;
  const steps = numberedSteps(overview);
  if (groups.every(({ summary }) => summary.size < 2))
    return ["Each group has one trace, so diversity cannot be measured."];
  if (groups.every(({ summary }) => (summary.disagreement ?? summary.overlap) === null))
    return ["The traces have too little text for diversity to be measured."];
  if (steps.length >= FEWEST_STEPS) return [];
  const ends = steps.length > 1 ? steps.map((step) => groupsWhere(overview, (one) => one === step)) : [groups];
  const [answers, overlap] = [move(overview, "distinct_answers", ends, 1), move(overview, "ngram_overlap", ends)];
  const verb = ends.length > 1 ? "went from" : "is";
  const parts = known([
    answers && `the number of distinct answers ${verb} ${answers}`,
    overlap && `the overlap in wording ${verb} ${overlap}`,
  ]);
  return parts.length > 0 ? [`Within a group, ${parts.join(", and ")}.`] : [];
}

function onEqualRewards(overview: Overview): string[] {
  const steps = numberedSteps(overview);
  const span = Math.floor(steps.length / 5);
  const curve = overview.curves.find(({ key }) => key === "no_variance_share")!;
  const whole = valueOver(overview.groups, curve);
  const last =
    span > 1
      ? valueOver(
          groupsWhere(overview, (step) => step >= steps.at(-span)!),
          curve,
        )
      : null;
  if (whole === null || steps.length === 0 || Math.max(whole, last ?? 0) < MANY_EQUAL) return [];
  const lately =
    last === null || percent(last) === percent(whole) ? "" : ` (${percent(last)} in the last ${span} steps)`;
  return [`In ${percent(whole)} of the groups${lately} all rewards are equal, which teaches GRPO nothing.`];
}

function onPrompts(overview: Overview): string[] {
  const { prompts, followed, isFiltered } = overview;
  if (numberedSteps(overview).length < FEWEST_STEPS) return [];
  if (followed === 0)
    return [
      `No prompt comes up at ${FEWEST_STEPS} steps or more, so it cannot be told whether single prompts collapsed.`,
    ];
  const collapses = known(prompts.map(({ collapse }) => collapse));
  const among = `the ${counted(followed, "prompt")}${followed < prompts.length ? ` that come up at ${FEWEST_STEPS} steps or more` : ""}`;
  if (collapses.length === 0) {
    const tested = prompts.filter(({ isTested }) => isTested).length;
    if (tested === 0 && !isFiltered)
      return ["No prompt has enough traces that differ at first to tell whether it collapsed."];
    return [
      isFiltered
        ? "A prompt that collapsed would be missing from these dumps, so they cannot show one."
        : overview.collapse
          ? `For no single one of ${among} is the fall in diversity clear enough to name.`
          : tested < followed
            ? `Among the ${counted(tested, "prompt")} with enough traces to tell, none collapsed.`
            : `Among ${among}, none collapsed.`,
    ];
  }
  const first = collapses.reduce((earliest, { step }) => Math.min(earliest, step), Infinity);
  const when = collapses.every(({ step }) => step === first) ? " at" : ", the first at";
  return [
    `Of ${among}, ${collapses.length.toLocaleString("en")} collapsed${when} step ${first}: ${describeOutcomes(collapses)}.`,
  ];
}

function onRight({ groups, rightRule }: Overview, host: Host): string[] {
  if (groups.every(({ group, summary }) => group.rewards.count + summary.labelled === 0)) return [];
  const total = (name: "right" | "unrewarded"): number => sum(groups.map(({ summary }) => summary[name]));
  const [unrewarded, right] = [total("unrewarded"), total("right")];
  const remark = `By our grader, another ${counted(unrewarded, "trace")} give the right answer but earn nothing for it.`;
  return [describeRightRule(rightRule, host), ...(unrewarded > Math.max(1, MANY_UNREWARDED * right) ? [remark] : [])];
}

export function sentencesOf(overview: Overview, host: Host = "editor"): string[] {
  return overview.groups.length === 0
    ? []
    : [
        onRewards(overview),
        ...onEqualRewards(overview),
        ...onDiversity(overview),
        ...onPrompts(overview),
        ...onRight(overview, host),
      ];
}

function onOtherPrompts(overview: Overview): string[] {
  // Harder prompts would lower the reward, or the diversity, but would not make salad or break a format.
  const [failure] = failuresAmong(eventsOf(overview));
  if (!failure?.every(({ kind }) => ["reward-fell", "diversity-fell", "longer"].includes(kind))) return [];
  const { step } = failure[0]!;
  const earlier = new Set(groupsWhere(overview, (one) => one < step).map(({ group }) => group.prompt));
  const later = groupsWhere(overview, (one) => one >= step);
  // A large shuffled data set also brings new prompts, but there the fall is as likely to be the policy's.
  const isNew = later.filter(({ group }) => earlier.has(group.prompt)).length < FEW_SHARED_PROMPTS * later.length;
  return isNew
    ? [
        `Most prompts from step ${step} on did not come up before that step. If your data is not shuffled, that fall may come from the prompts and not from the policy.`,
      ]
    : [];
}

function onUnscored(overview: Overview): string[] {
  const share = unscoredShare(overview);
  return share > 0
    ? [`The figures on the bonus leave out ${percentOrUnder(share)} of the traces, which have no score.`]
    : [];
}

export function warningsOf(overview: Overview): string[] {
  return [
    ...(overview.isFiltered ? [describeFiltered("This run")] : []),
    ...onOtherPrompts(overview),
    ...onUnscored(overview),
    ...(overview.groups.some(({ summary }) => summary.pay?.wordingOnly) ? [WORDING_ONLY] : []),
  ];
}

/** What to know before believing a curve: a word or two for its title, and a sentence for its hover. */
export function cautionOnCurve(key: string, overview: Overview): [brief: string, sentence: string] {
  if (overview.isFiltered && isBentByFilter(key))
    return ["filtered", "The run seems to lack its groups with equal rewards, which biases this figure."];
  if (key === "truncated_share" && isCutOffJudged(overview)) {
    return [
      "estimated",
      "The file does not record this, so a response counts as cut off if it stops in mid-sentence with no answer.",
    ];
  }
  const curve = overview.curves.find((one) => one.key === key);
  const unscored = curve?.needsScore ? unscoredShare(overview) : 0;
  const estimate = curve?.isFromOutline ? OUTLINE_IS_AN_ESTIMATE : "";
  return unscored > 0
    ? [`${percentOrUnder(unscored)} unscored`, `It leaves out the traces that have no score. ${estimate}`.trimEnd()]
    : [estimate && "estimated", estimate];
}
