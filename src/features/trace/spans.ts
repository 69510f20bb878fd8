import { excerpt } from "../../common/text";
import { bonusOfSum, earningsOf, sumOfCounts } from "../../method/bonus";
import { stretchesWhere, type TokenRange } from "../../method/filters";
import { known } from "../../method/statistics";
import type { Settings } from "../../method/settings";
import { outcomeWith, type GroupAnalysis, type ScoredTrace } from "../../runs/analysis";

export interface KeptSpan extends TokenRange {
  text: string;
  /** Its part of the sum that the bonus is made from. */
  share: number;
}

export interface WeighedSpan extends KeptSpan {
  /** If its tokens earned nothing and all else stayed, the response's length too. */
  without: { bonus: number; shaped: number | null };
}

export function isIn({ start, end }: TokenRange, token: number): boolean {
  return start <= token && token < end;
}

export function textOf({ measurement }: ScoredTrace, { start, end }: TokenRange): string {
  return measurement.tokens.slice(start, end).join("");
}

/** Line breaks are often what is kept, and would vanish from a plain excerpt. */
export function spanExcerpt(text: string, limit: number): string {
  return excerpt(text.replaceAll("\n", "↵"), limit);
}

export function keptRanges({ scored: { decisions } }: ScoredTrace): TokenRange[] {
  return stretchesWhere(decisions.length, (token) => decisions[token] === "kept");
}

/** The stretches of kept tokens, the largest share first. */
export function rankedSpans(trace: ScoredTrace, { settings }: GroupAnalysis): KeptSpan[] {
  return keptRanges(trace)
    .map((range) => {
      const counts = known(trace.measurement.inverseCounts.slice(range.start, range.end));
      const part = sumOfCounts(counts, settings);
      return { ...range, text: textOf(trace, range), share: part / (trace.scored.keptSum || 1) };
    })
    .sort((a, b) => b.share - a.share);
}

/** What the trace would come to if exactly the tokens that pass the test were kept. */
export function outcomeKeeping(
  trace: ScoredTrace,
  group: GroupAnalysis,
  isKept: (token: number) => boolean,
): WeighedSpan["without"] {
  return outcomeWith(group, trace, earningsOf(trace.measurement, trace.scored.length, isKept, group.settings));
}

/** The bonus if, within a range, exactly the tokens that pass the test were kept. It takes no pass over the rest. */
export function bonusKeepingIn(
  { start, end }: TokenRange,
  { scored, measurement }: ScoredTrace,
  settings: Settings,
  isKept: (token: number) => boolean,
): number {
  const countsWhere = (test: (token: number) => boolean): number[] =>
    known(measurement.inverseCounts.slice(start, end).filter((_, at) => test(start + at)));
  const [before, after] = [countsWhere((token) => scored.decisions[token] === "kept"), countsWhere(isKept)];
  const keptSum = scored.keptSum + (sumOfCounts(after, settings) - sumOfCounts(before, settings));
  return bonusOfSum(keptSum, scored.keptCounts.length + after.length - before.length, scored.length, settings);
}

export function weighSpan(span: KeptSpan, trace: ScoredTrace, group: GroupAnalysis): WeighedSpan {
  const { settings } = group;
  const without =
    settings.ablation === "token-level"
      ? outcomeKeeping(trace, group, (token) => trace.scored.decisions[token] === "kept" && !isIn(span, token))
      : outcomeWith(group, trace, { ...trace.scored, bonus: bonusKeepingIn(span, trace, settings, () => false) });
  return { ...span, without };
}
