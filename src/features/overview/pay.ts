/** What the bonus pays for: from a trace's kept tokens, through its group, to a whole run. */
import { greatest, group } from "d3-array";
import { detached, excerpt, percent } from "../../common/text";
import type { TraceBonus } from "../../method/bonus";
import { packCounts, type Measurement, type TokenRange } from "../../method/filters";
import type { Settings } from "../../method/settings";
import { known, mean, standardDeviation, sum } from "../../method/statistics";
import { advantageGain, type ReducedTrace, type GroupFigures } from "../../runs/analysis";
import { isWordingOnly } from "../../runs/provenance";
import type { GroupOutline } from "../../runs/run";
import { studentMargin } from "./significance";
import { kindsOfTokens, TEXT_KINDS } from "./text-kinds";

const PHRASES_LISTED = 10;
const PHRASE = { tokens: 40, characters: 100 };
const FEWEST_PROMPTS = 5;

interface ByKind {
  /** The bonus, split by each kind's part of the sum that it is made from. */
  bonus: number[];
  tokens: number[];
}

export interface TracePay extends ByKind {
  largestSpan: (TokenRange & { text: string; share: number }) | null;
}

export interface ScannedPay extends ByKind {
  scored: number;
  meanBonus: number;
  /** Some of its bonuses are from a count of wording. */
  wordingOnly: boolean;
  /** The span that added most to an advantage. */
  best: (TokenRange & { text: string; member: number; gain: number }) | null;
}

export interface GroupPay extends ScannedPay {
  /** The share that is right among the traces above the group's mean bonus, and among the others. */
  right: [novel: number, others: number] | null;
}

export function payOfTrace(
  { tokens, inverseCounts }: Measurement,
  scored: TraceBonus,
  { ablation }: Settings,
): TracePay {
  const [kinds, counts, { decisions }] = [kindsOfTokens(tokens), packCounts(inverseCounts), scored];
  const [parts, sizes] = [new Float64Array(TEXT_KINDS.length), new Int32Array(TEXT_KINDS.length)];
  let best = { start: 0, end: 0, part: 0 };
  for (let token = 0, start = 0, part = 0; token <= tokens.length; token++) {
    const decision = token < tokens.length ? decisions[token] : "masked";
    if (decision !== "masked") sizes[kinds[token]!]!++;
    if (decision === "kept") {
      const own = ablation === "cumulative-std" ? Math.sqrt(counts[token]!) : counts[token]!;
      parts[kinds[token]!]! += own;
      part += own;
      continue;
    }
    if (part > best.part) best = { start, end: token, part };
    start = token + 1;
    part = 0;
  }
  const { start, end, part } = best;
  const text = detached(
    excerpt(
      tokens
        .slice(start, Math.min(end, start + PHRASE.tokens))
        .join("")
        .replaceAll("\n", "↵"),
      PHRASE.characters,
    ),
  );
  return {
    bonus: [...parts].map((one) => (scored.bonus * one) / (scored.keptSum || 1)),
    tokens: [...sizes],
    largestSpan: part > 0 ? { start, end, text, share: part / scored.keptSum } : null,
  };
}

function addedUp(all: readonly ByKind[]): ByKind {
  const total = (name: keyof ByKind): number[] =>
    TEXT_KINDS.map((_, kind) => all.reduce((so, one) => so + one[name][kind]!, 0));
  return { bonus: total("bonus"), tokens: total("tokens") };
}

export function payOfGroup({
  traces,
  bonusSpread,
}: GroupFigures<ReducedTrace & { pay: TracePay | null }>): ScannedPay | null {
  if (!bonusSpread) return null;
  const scored = traces.filter(({ pay }) => pay);
  const spans = scored.flatMap((trace) => {
    const { start, end, text = "", share = 0 } = trace.pay!.largestSpan ?? {};
    const gain = share * (advantageGain(trace) ?? 0);
    return gain > 0 ? { start: start!, end: end!, text, gain, member: trace.number - 1 } : [];
  });
  return {
    ...addedUp(scored.map(({ pay }) => pay!)),
    scored: scored.length,
    meanBonus: bonusSpread.mean,
    wordingOnly: scored.some(({ trace }) => isWordingOnly(trace)),
    best: greatest(spans, ({ gain }) => gain) ?? null,
  };
}

/** `isNovel` is whether a trace's bonus is above its group's mean; null for an unscored one. */
export function rightIfNovel(traces: readonly { isNovel: boolean | null; right: boolean | null }[]): GroupPay["right"] {
  const [novel, others] = [true, false].map((isNovel) =>
    known(traces.filter((trace) => trace.isNovel === isNovel).map(({ right }) => right)).map(Number),
  ) as [number[], number[]];
  const isMixed = new Set([...novel, ...others]).size > 1 && novel.length > 0 && others.length > 0;
  return isMixed ? [mean(novel), mean(others)] : null;
}

/** In the order of TEXT_KINDS; null where there is nothing to share out. */
export function sharesByKind(pays: readonly GroupPay[]): Record<keyof ByKind, number[] | null> {
  const { bonus, tokens } = addedUp(pays);
  const shares = (parts: number[]): number[] | null => (sum(parts) > 0 ? parts.map((part) => part / sum(parts)) : null);
  return { bonus: shares(bonus), tokens: shares(tokens) };
}

export interface PaidPhrase extends TokenRange {
  text: string;
  /** What it added to advantages, in the groups in which it was the best-paid span. */
  gain: number;
  groups: number;
  /** Where it earned most. */
  trace: number;
  step: number | null;
}

export interface RunPay extends ReturnType<typeof sharesByKind> {
  phrases: PaidPhrase[];
  /** Within groups that have both right and wrong traces. The interval is of the difference, at 95%. */
  right: { novel: number; others: number; interval: [number, number] | null; prompts: number } | null;
  sentences: string[];
}

type PaidGroup = GroupPay & { group: GroupOutline };

function bestPaid(groups: readonly PaidGroup[]): PaidPhrase[] {
  const spans = groups.flatMap(({ best, group: { members, step } }) =>
    best ? { ...best, trace: members[best.member]!, step } : [],
  );
  return [...group(spans, ({ text }) => text.toLowerCase()).values()]
    .map((same) => ({ same, gain: sum(same.map(({ gain }) => gain)) }))
    .sort((a, b) => b.gain - a.gain)
    .slice(0, PHRASES_LISTED)
    .map(({ same, gain }) => {
      const { text, start, end, trace, step } = greatest(same, (one) => one.gain)!;
      return { text, gain, groups: same.length, trace, step, start, end };
    });
}

function rightness(groups: readonly PaidGroup[]): RunPay["right"] {
  const byPrompt = [
    ...group(
      groups.filter(({ right }) => right),
      (one) => one.group.prompt,
    ).values(),
  ];
  if (byPrompt.length === 0) return null;
  const [novel, others] = [0, 1].map((side) =>
    byPrompt.map((same) => mean(same.map(({ right }) => right![side]!))),
  ) as [number[], number[]];
  const gaps = novel.map((share, at) => share - others[at]!);
  const margin = (): number =>
    (studentMargin(gaps.length - 1) * standardDeviation(gaps, "sample")) / Math.sqrt(gaps.length);
  const interval: [number, number] | null =
    gaps.length < FEWEST_PROMPTS ? null : [Math.max(-1, mean(gaps) - margin()), Math.min(1, mean(gaps) + margin())];
  return { novel: mean(novel), others: mean(others), interval, prompts: gaps.length };
}

function describeRightness({ novel, others, interval }: NonNullable<RunPay["right"]>): string {
  const verdict = !interval
    ? "There are too few prompts to tell whether novel traces are more often right"
    : interval[0] * interval[1] <= 0
      ? "Novel traces are not clearly more or less often right"
      : `Novel traces are ${novel > others ? "more" : "less"} often right`;
  return `${verdict}: in groups with both right and wrong answers, ${percent(novel)} of the traces with a bonus above the mean are right, against ${percent(others)} of the others.`;
}

export function payOfRun(groups: readonly PaidGroup[]): RunPay | null {
  if (groups.length === 0) return null;
  const { bonus, tokens } = sharesByKind(groups);
  const right = rightness(groups);
  const top = bonus?.indexOf(Math.max(...bonus)) ?? 0;
  const opening = bonus
    ? `The largest share of the bonus, ${percent(bonus[top]!)}, comes from ${TEXT_KINDS[top]}. That kind of text makes up ${percent(tokens![top]!)} of the tokens.`
    : "The filters keep no token, so every bonus is 0.";
  return {
    bonus,
    tokens,
    phrases: bestPaid(groups),
    right,
    sentences: [opening, ...(right ? [describeRightness(right)] : [])],
  };
}
