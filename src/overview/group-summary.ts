import { rememberLast } from "../merci/remember";
import type { Settings } from "../merci/settings";
import { known, mean, meanOfKnown, sum } from "../merci/statistics";
import { briefOf, bytesOfBrief, figuresOfGroup, filtered, type BriefTrace, type TraceAnalysis } from "../runs/analysis";
import { factsOfTrace } from "../runs/outcome/facts";
import {
  evidenceOfTrace,
  outcomeOf,
  type Evidence,
  type RightRule,
  type TraceOutcome,
} from "../runs/outcome/right-rule";
import type { GroupOutline, RunTrace } from "../runs/run";
import { Summaries, type Summariser } from "../runs/summaries";
import { hasOnlyIds } from "../traces/trace";
import { countAnswers, plainAnswerOf, type GroupAnswers } from "./answers";
import { signalsOf } from "./events/signals";
import { packRows, rowOf, type TraceRow, type TraceRows } from "./events/trace-rows";
import { countRight, rewardEvidence, type FilterEvidence } from "./filtered-dumps";
import { gramsOf, overlapOf } from "./overlap";
import { payOfGroup, payOfTrace, rightIfNovel, type GroupPay, type ScannedPay, type TracePay } from "./pay";

interface OwnFigures extends Pick<FilterEvidence, "equalRewards" | "chanceOfEqual"> {
  size: number;
  overlap: number | null;
  characters: number;
  tokens: number | null;
  /** The share that was cut off, and whether the file says so or the text only looks it. */
  cutOff: number | null;
  isCutOffLogged: boolean;
  entropy: number | null;
  rows: TraceRows;
}

type TraceEvidence = [answer: string | null, isNovel: boolean | null, ...Evidence];

/** A group as a scan sums it up. Which traces are right depends on its run, so it holds the evidence for every rule. */
export interface ScannedSummary extends OwnFigures {
  /** Each trace's TraceEvidence, as JSON, since a run has a million of them. */
  evidence: string;
  pay: ScannedPay | null;
}

/** What the overview needs of a group. It holds no response, so that a run of any size can be summed up. */
export interface GroupSummary extends OwnFigures, FilterEvidence, GroupAnswers {
  /** How many traces give the expected answer and do not count as right, of how many that our grader can judge. */
  unrewarded: number;
  graded: number;
  pay: GroupPay | null;
}

export interface SummarisedGroup {
  group: GroupOutline;
  summary: GroupSummary;
}

export interface SummaryBrief extends BriefTrace {
  answer: string | null;
  evidence: Evidence;
  row: TraceRow;
  /** Null where the file has token ids and no text. */
  grams: Int32Array | null;
  characters: number;
  tokens: number | null;
  isHeldOut: boolean;
  isCutOff: boolean | null;
  isCutOffLogged: boolean;
  entropy: number | null;
  pay: TracePay | null;
}

function summaryBrief(analysed: RunTrace & Pick<TraceAnalysis, "scored">, settings: Settings): SummaryBrief {
  const { trace, measurement, scored } = analysed;
  const facts = factsOfTrace(trace, settings.preset);
  const grams = hasOnlyIds(trace) ? null : gramsOf(trace.response);
  return {
    ...briefOf(analysed, settings),
    isCutOff: facts.isCutOff,
    isCutOffLogged: typeof trace["finish_reason"] === "string",
    answer: plainAnswerOf(facts.finalAnswer, settings.preset),
    evidence: evidenceOfTrace(facts),
    row: rowOf(trace, signalsOf(trace, grams), facts),
    grams,
    characters: trace.response.length,
    tokens: (trace.tokens ?? trace.response_ids)?.length ?? null,
    isHeldOut: trace.merci?.held_out ?? false,
    entropy: meanOfKnown(trace.merci?.entropies ?? []),
    pay: scored && payOfTrace(measurement!, scored, settings),
  };
}

export const GROUP_SUMMARY = {
  name: "overview",
  unscoredSettings: ["preset"],
  ofTrace: (trace, settings) => summaryBrief(filtered(trace, settings), settings),
  bytesOf: (brief) => bytesOfBrief(brief) + (brief.grams?.byteLength ?? 0),
  ofGroup(briefs, step, settings): ScannedSummary {
    const group = figuresOfGroup(briefs, step, settings);
    const { traces, bonusSpread } = group;
    const evidence = traces.map((trace): TraceEvidence => {
      const isNovel = trace.scored && bonusSpread && trace.scored.bonus > bonusSpread.mean;
      return [trace.answer, isNovel, ...trace.evidence];
    });
    const lengths = traces.filter(({ isHeldOut }) => !isHeldOut).map(({ tokens }) => tokens);
    return {
      size: traces.length,
      ...rewardEvidence(traces.map(({ reward }) => reward)),
      evidence: JSON.stringify(evidence),
      overlap: overlapOf(known(traces.map(({ grams }) => grams))),
      characters: mean(traces.map(({ characters }) => characters)),
      // The longest traces are the likeliest to be unscored, so a mean of the rest would be too low.
      tokens: lengths.includes(null) ? null : meanOfKnown(lengths),
      cutOff: meanOfKnown(known(traces.map(({ isCutOff }) => isCutOff)).map(Number)),
      isCutOffLogged: traces.every(({ isCutOffLogged }) => isCutOffLogged),
      entropy: meanOfKnown(traces.map(({ entropy }) => entropy)),
      rows: packRows(traces.map(({ row }) => row)),
      pay: payOfGroup(group),
    };
  },
} satisfies Summariser<ScannedSummary, SummaryBrief>;

export const groupSummaries = new Summaries<ScannedSummary>(GROUP_SUMMARY);

export interface JudgedTrace extends TraceOutcome {
  answer: string | null;
  isNovel: boolean | null;
  matchesExpected: boolean | null;
}

export function judgedTraces({ evidence }: Pick<ScannedSummary, "evidence">, rule: RightRule): JudgedTrace[] {
  return (JSON.parse(evidence) as TraceEvidence[]).map(([answer, isNovel, ...own]) => {
    const { right, rightFrom, isUnrewarded } = outcomeOf(own, rule);
    return { answer, isNovel, right, rightFrom, isUnrewarded, matchesExpected: own[3] };
  });
}

/** A growing run gets an equal rule at each step, so the work is remembered by the rule's text. */
const settledUnder = rememberLast(({ evidence, ...own }: ScannedSummary, rule: string): GroupSummary => {
  const traces = judgedTraces({ evidence }, JSON.parse(rule) as RightRule);
  return Object.assign(own, countRight(traces), countAnswers(traces), {
    unrewarded: traces.filter(({ isUnrewarded }) => isUnrewarded).length,
    graded: traces.filter(({ matchesExpected }) => matchesExpected !== null).length,
    pay: own.pay && { ...own.pay, right: rightIfNovel(traces) },
  });
});

const textOf = rememberLast((rule: RightRule) => JSON.stringify(rule));

/** Adds all that depends on which traces are right. */
export const settle = (summary: ScannedSummary, rule: RightRule): GroupSummary => settledUnder(summary, textOf(rule));

export const meanBonusOf = ({ pay }: GroupSummary): number | null => pay && sum(pay.bonus) / pay.scored;
