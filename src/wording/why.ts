import { counted, decimal, excerpt, percent, shortName } from "../common/text";
import { known, sum } from "../merci/statistics";
import { isScored, type GroupAnalysis, type ScoredTrace, type TraceAnalysis } from "../runs/analysis";
import { isInert } from "../runs/group-facts";
import { funnelOf } from "../inspect/funnel";
import { luckOf } from "../inspect/luck";
import { rankedSpans, spanExcerpt, textOf } from "../inspect/spans";

function luck(trace: ScoredTrace, group: GroupAnalysis): string[] {
  const noise = luckOf(trace, group);
  const lead = trace.scored.bonus - group.bonusSpread!.mean;
  if (!noise?.withinNoise || group.bonusSpread!.sigma === 0) return [];
  const cause = noise.coins > 0 ? `the ${noise.coins} coins alone` : "counting another sample of rollouts";
  return [
    `This may be luck: B is ${decimal(Math.abs(lead))} ${lead < 0 ? "below" : "above"} the group's mean, and ` +
      `${cause} can give ±${decimal(noise.margin)}.`,
  ];
}

function whyNothingIsKept(trace: ScoredTrace, { settings }: GroupAnalysis): string {
  const [raw, top, coherent] = funnelOf(trace).map(({ tokens }) => tokens);
  if (raw === 0) return "the response has no tokens to score";
  if (top === 0) return "the percentile filter keeps no tokens";
  if (coherent === 0) return `none of its top tokens stand in a run of ${settings.minRun}`;
  return "the noise filter dropped all that the other filters kept";
}

function source(trace: ScoredTrace, group: GroupAnalysis): string {
  const spans = rankedSpans(trace, group);
  if (spans.length === 0) return `The bonus is 0, because ${whyNothingIsKept(trace, group)}.`;
  const largest = spans.slice(0, 2);
  const quoted = largest.map(({ text }) => `“${spanExcerpt(text, 36)}”`).join(" and ");
  const opening = `The bonus of ${decimal(trace.scored.bonus)} comes from`;
  if (spans.length === largest.length) return `${opening} ${quoted}.`;
  return `${opening} ${counted(spans.length, "span")}; ${quoted} carry ${percent(sum(largest.map(({ share }) => share)))} of it.`;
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
  return [`${opening}; the nearest is “${spanExcerpt(nearest.text, 100)}” (${where.join(", ")}).`];
}

function whyNoExploration(trace: ScoredTrace, group: GroupAnalysis): string {
  if (group.settings.ablation === "token-level") return "No kept token is above the group's mean";
  if (group.traces.filter(isScored).length === 1) return "There is no other scored trace to be ahead of";
  const { mean } = group.bonusSpread!;
  const isBelow = decimal(trace.scored.bonus, 6) !== decimal(mean, 6);
  return `B is ${isBelow ? "below" : "the same as"} the group's mean of ${decimal(mean)}`;
}

function consequence(trace: ScoredTrace, group: GroupAnalysis): string {
  const { advantage, exploration, shaping } = trace;
  if (advantage === null || !shaping) {
    return `The trace has no reward, so there is no advantage to shape; its exploration is ${decimal(exploration)}.`;
  }
  if (isInert(group)) return "All the group's rewards are equal, so every advantage is 0 and the bonus does nothing.";
  if (exploration === 0) return `${whyNoExploration(trace, group)}, so the advantage stays at ${decimal(advantage)}.`;
  if (shaping.shaped === advantage) {
    const cause = group.gamma === 0 ? "γ is 0" : advantage === 0 ? "the clip never raises an advantage of 0" : "α is 0";
    return `It changes nothing, because ${cause}.`;
  }
  const subject = trace.right === false ? "this wrong answer's advantage" : "the advantage";
  const average = group.settings.ablation === "token-level" ? ", on average over its tokens" : "";
  const clip = shaping.clipped
    ? `; it was clipped, and would otherwise have reached ${decimal(shaping.unclipped)}`
    : "";
  return `It raised ${subject} from ${decimal(advantage)} to ${decimal(shaping.shaped)}${average}${clip}.`;
}

/** Why this trace got its bonus, in a few sentences. A doubt about luck comes first. */
export function whySentences(trace: TraceAnalysis, group: GroupAnalysis): string[] {
  if (!isScored(trace)) return [`This trace has no bonus, because ${excerpt(trace.unscored ?? "", 300)}.`];
  return [...luck(trace, group), source(trace, group), ...seenBefore(trace, group), consequence(trace, group)];
}
