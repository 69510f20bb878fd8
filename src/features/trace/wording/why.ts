import { compact, counted, decimal, excerpt, percent, shortName } from "../../../common/text";
import { isBonusWithheld } from "../../../method/group";
import { known, sum } from "../../../method/statistics";
import { isScored, type GroupAnalysis, type ScoredTrace, type TraceAnalysis } from "../../../runs/analysis";
import { isInert } from "../../../runs/group-facts";
import { isWrong } from "../../../runs/outcome/right-rule";
import { isWordingOnly } from "../../../runs/provenance";
import { NEVER_SCORED } from "../../../runs/run";
import { funnelOf, type Stage } from "../funnel";
import { luckOf } from "../../luck";
import { traceOutline } from "../../outline/outline";
import { whereTheBonusLies } from "../../outline/wording";
import { keptRanges, rankedSpans, spanExcerpt, textOf } from "../spans";

export function doubtAboutLuck(trace: TraceAnalysis, group: GroupAnalysis): string[] {
  if (!isScored(trace) || isBonusWithheld(trace, group.settings)) return [];
  const noise = luckOf(trace, group);
  const lead = trace.scored.bonus - group.bonusSpread!.mean;
  if (!noise?.withinNoise || group.bonusSpread!.sigma === 0) return [];
  const cause =
    noise.coins > 0 ? `redrawing the head's ${noise.coins} random coins` : "fitting the head on other rollouts";
  return [
    `This may be luck: the bonus is ${decimal(Math.abs(lead))} ${lead < 0 ? "below" : "above"} the group's mean, and ` +
      `${cause} could shift that by ±${decimal(noise.margin)}.`,
  ];
}

function whyNothingIsKept(trace: ScoredTrace, { settings }: GroupAnalysis): string {
  const [raw, top, coherent] = funnelOf(trace).map(({ tokens }) => tokens);
  if (raw === 0) return "the response has no tokens to score";
  if (top === 0) return "the percentile filter drops every token";
  if (coherent === 0) return `its top tokens form no stretch of ${settings.minRun} or more`;
  return "the noise filter dropped every token that passed the other two filters";
}

function source(trace: ScoredTrace, group: GroupAnalysis): string {
  const spans = rankedSpans(trace, group);
  if (spans.length === 0) return `The bonus is 0, because ${whyNothingIsKept(trace, group)}.`;
  const largest = spans.slice(0, 2);
  const quoted = largest.map(({ text }) => `“${spanExcerpt(text, 36)}”`).join(" and ");
  const opening = `The bonus of ${decimal(trace.scored.bonus)} comes from`;
  if (spans.length === largest.length) return `${opening} ${quoted}.`;
  return `${opening} ${spans.length} spans of kept tokens. The two largest, ${quoted}, hold ${percent(sum(largest.map(({ share }) => share)))} of the kept novelty.`;
}

/** From the visit that the run recorded for the largest span that has one. */
function seenBefore(trace: ScoredTrace, group: GroupAnalysis): string[] {
  const recorded = trace.trace.merci?.nearest ?? [];
  const [nearest] = rankedSpans(trace, group).flatMap((span) =>
    recorded.filter(({ start, end }) => start < span.end && span.start < end),
  );
  if (!nearest) return [];
  const phrase = `“${spanExcerpt(textOf(trace, nearest), 60)}”`;
  const isOwn = nearest.group === group.name;
  const where = known([
    isOwn ? "this prompt" : `group ${shortName(nearest.group, 40)}`,
    nearest.step === undefined ? null : `step ${nearest.step}`,
  ]);
  const opening =
    nearest.count < 0.5
      ? `Nothing like ${phrase} was seen before`
      : `Text like ${phrase} was seen about ${nearest.count < 1.5 ? "once" : counted(Math.round(nearest.count), "time")} before`;
  // A report leaves out the text of a trace that it does not hold.
  if (nearest.text === "") return [`${opening}.`];
  return [
    `${opening}. The closest text that the head has counted is “${spanExcerpt(nearest.text, 100)}” (${where.join(", ")}).`,
  ];
}

function onWording({ trace, scored, measurement }: ScoredTrace): string[] {
  const { keptCounts, decisions } = scored;
  if (!isWordingOnly(trace) || keptCounts.length === 0) return [];
  const unseen = keptCounts.filter((u) => u === 1).length;
  const hasTies = measurement.inverseCounts.some((u, token) => u === 1 && decisions[token] === "percentile");
  return known([
    "This is wording only, so it does not show that the reasoning is new.",
    unseen > 0
      ? `For ${unseen.toLocaleString("en")} of the ${counted(keptCounts.length, "kept token")}, the sequence of three that ends there is new to the head.`
      : null,
    hasTies ? "More tokens are equally new than the percentile filter keeps, so it kept the earliest." : null,
  ]);
}

function whyNoExploration(trace: ScoredTrace, group: GroupAnalysis): string {
  if (isBonusWithheld(trace, group.settings)) {
    const cause = isWrong(trace)
      ? "this one is wrong"
      : "neither a verdict nor the reward shows that this one is right";
    return `The bonus is set to raise only right answers, and ${cause}`;
  }
  if (group.settings.ablation === "token-level") return "None of its kept tokens is more novel than the group's mean";
  if (group.traces.filter(isScored).length === 1) return "The group has no other scored trace to compare it with";
  const { mean } = group.bonusSpread!;
  const isBelow = decimal(trace.scored.bonus, 6) !== decimal(mean, 6);
  return `The bonus is ${isBelow ? "below" : "the same as"} the group's mean of ${decimal(mean)}`;
}

function consequence(trace: ScoredTrace, group: GroupAnalysis): string {
  const { advantage, exploration, shaping } = trace;
  if (advantage === null || !shaping) {
    return `The trace has no reward, so there is no advantage for the bonus to raise. Its exploration is ${decimal(exploration)}.`;
  }
  if (isInert(group)) return "All the group's rewards are equal, so every advantage is 0 and the bonus does nothing.";
  if (exploration === 0) return `${whyNoExploration(trace, group)}, so the advantage stays at ${decimal(advantage)}.`;
  if (shaping.shaped === advantage) {
    const cause =
      group.gamma === 0
        ? "its weight γ is 0"
        : advantage === 0
          ? "the clip keeps an advantage of 0 at 0"
          : "the clip α is 0";
    return `The bonus does not change the advantage, because ${cause}.`;
  }
  const subject = isWrong(trace) ? "this wrong answer's advantage" : "the advantage";
  const average = group.settings.ablation === "token-level" ? ", on average over its tokens" : "";
  const clip = shaping.clipped ? `. Without the clip, it would have reached ${decimal(shaping.unclipped)}` : "";
  return `The bonus raised ${subject} from ${decimal(advantage)} to ${decimal(shaping.shaped)}${average}${clip}.`;
}

export const whyUnscored = (cause: string): string =>
  cause === NEVER_SCORED ? "it is not scored yet" : excerpt(cause, 300);

/** Why this trace got its bonus, in a few sentences. A doubt about luck comes first. */
export function whySentences(trace: TraceAnalysis, group: GroupAnalysis): string[] {
  if (!isScored(trace)) return [`This trace has no bonus, because ${whyUnscored(trace.unscored ?? "")}.`];
  return [
    ...doubtAboutLuck(trace, group),
    source(trace, group),
    ...whereTheBonusLies(traceOutline(trace, group.settings)),
    ...seenBefore(trace, group),
    ...onWording(trace),
    consequence(trace, group),
  ];
}

/** The reward, the bonus and what it did, for the top of a trace. It is quick, so it leaves out luck. */
export function whyInBrief(trace: TraceAnalysis, group: GroupAnalysis, stage: Stage): string {
  const reward = trace.reward === null ? "" : `The reward is ${compact(trace.reward)}. `;
  if (!isScored(trace))
    return trace.advantage === null
      ? reward.trim() || "This trace has no reward and no bonus."
      : `${reward}The advantage is ${decimal(trace.advantage)}.`;
  const spans = keptRanges(trace).length;
  // At an earlier stage, the underlines are not yet those of the kept spans.
  const origin =
    stage === "noise"
      ? `the ${spans === 1 ? "underlined span" : `${spans} underlined spans`}`
      : `the ${spans === 1 ? "one span that is" : `${spans} spans that are`} left after the last filter`;
  const bonus =
    spans === 0 ? source(trace, group) : `The bonus of ${decimal(trace.scored.bonus)} comes from ${origin}.`;
  const label = isWordingOnly(trace.trace) ? " It counts wording only." : "";
  return `${reward}${bonus}${label} ${consequence(trace, group)}`;
}
