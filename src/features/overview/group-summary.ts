import { rememberLast } from "../../method/remember";
import { known, meanOfKnown } from "../../method/statistics";
import {
  evidenceOfTrace,
  outcomeOf,
  type Evidence,
  type RightRule,
  type TraceOutcome,
} from "../../runs/outcome/right-rule";
import { summariserOf, type RowPart } from "../../runs/rows";
import type { GroupOutline } from "../../runs/run";
import { Summaries } from "../../runs/summaries";
import { meansPart, type FigureValues } from "../../runs/trace-figures";
import { hasOnlyIds } from "../../rollouts/trace";
import { countAnswers, plainAnswerOf, type GroupAnswers } from "./answers";
import { signalsOf } from "./events/signals";
import { packRows, rowOf, type TraceRow, type TraceRows } from "./events/trace-rows";
import { countRight, rewardEvidence, type FilterEvidence } from "./filtered-dumps";
import { gramsOf, overlapOf } from "./overlap";
import { payOfGroup, payOfTrace, rightIfNovel, type GroupPay, type ScannedPay, type TracePay } from "./pay";

interface OwnFigures extends Pick<FilterEvidence, "equalRewards" | "chanceOfEqual"> {
  size: number;
  overlap: number | null;
  means: FigureValues;
  /** The share that was cut off, and whether the file says so or the text only looks it. */
  cutOff: number | null;
  isCutOffLogged: boolean;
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

interface SummaryCells {
  answer: string | null;
  evidence: Evidence;
  row: TraceRow;
  /** Null where the file has token ids and no text. */
  grams: Int32Array | null;
  isCutOff: boolean | null;
  isCutOffLogged: boolean;
  pay: TracePay | null;
}

export const SUMMARY_PART: RowPart<SummaryCells, Omit<ScannedSummary, "means">> = {
  unscoredSettings: [],
  ofTrace({ trace, measurement, scored, facts }, settings) {
    const grams = hasOnlyIds(trace) ? null : gramsOf(trace.response);
    return {
      answer: plainAnswerOf(facts.finalAnswer, settings.preset),
      evidence: evidenceOfTrace(facts),
      row: rowOf(trace, signalsOf(trace, grams), facts),
      grams,
      isCutOff: facts.isCutOff,
      isCutOffLogged: typeof trace["finish_reason"] === "string",
      pay: scored && payOfTrace(measurement!, scored, settings),
    };
  },
  bytesOf: ({ grams }) => grams?.byteLength ?? 0,
  ofGroup(group) {
    const { traces, bonusSpread } = group;
    const evidence = traces.map((trace): TraceEvidence => {
      const isNovel = trace.scored && bonusSpread && trace.scored.bonus > bonusSpread.mean;
      return [trace.answer, isNovel, ...trace.evidence];
    });
    return {
      size: traces.length,
      ...rewardEvidence(traces.map(({ reward }) => reward)),
      evidence: JSON.stringify(evidence),
      overlap: overlapOf(known(traces.map(({ grams }) => grams))),
      cutOff: meanOfKnown(known(traces.map(({ isCutOff }) => isCutOff)).map(Number)),
      isCutOffLogged: traces.every(({ isCutOffLogged }) => isCutOffLogged),
      rows: packRows(traces.map(({ row }) => row)),
      pay: payOfGroup(group),
    };
  },
};

export const GROUP_SUMMARY = summariserOf("overview", SUMMARY_PART, meansPart("curves"));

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

export const meanBonusOf = ({ pay }: GroupSummary): number | null => pay && pay.meanBonus;
