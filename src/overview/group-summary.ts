import type { Settings } from "../merci/settings";
import { known, mean, meanOfKnown, sum } from "../merci/statistics";
import { briefOf, bytesOfBrief, figuresOfGroup, filtered, type BriefTrace, type TraceAnalysis } from "../runs/analysis";
import { factsOfTrace } from "../runs/outcome/facts";
import type { GroupOutline, RunTrace } from "../runs/run";
import { Summaries, type Summariser } from "../runs/summaries";
import { hasOnlyIds } from "../traces/trace";
import { countAnswers, plainAnswerOf, type GroupAnswers } from "./answers";
import { evidenceIn, type FilterEvidence } from "./filtered-dumps";
import { gramsOf, overlapOf } from "./overlap";
import { payOfGroup, payOfTrace, type GroupPay, type TracePay } from "./pay";

/** What the overview needs of a group. It holds no response, so that a run of any size can be summed up. */
export interface GroupSummary extends FilterEvidence, GroupAnswers {
  size: number;
  overlap: number | null;
  characters: number;
  tokens: number | null;
  /** The share that was cut off, and whether the file says so or the text only looks it. */
  cutOff: number | null;
  isCutOffLogged: boolean;
  entropy: number | null;
  pay: GroupPay | null;
}

export interface SummarisedGroup {
  group: GroupOutline;
  summary: GroupSummary;
}

export interface SummaryBrief extends BriefTrace {
  answer: string | null;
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
  return {
    ...briefOf(analysed, settings),
    isCutOff: facts.isCutOff,
    isCutOffLogged: typeof trace["finish_reason"] === "string",
    answer: plainAnswerOf(facts.finalAnswer, settings.preset),
    grams: hasOnlyIds(trace) ? null : gramsOf(trace.response),
    characters: trace.response.length,
    tokens: (trace.tokens ?? trace.response_ids)?.length ?? null,
    isHeldOut: trace.merci?.held_out ?? false,
    entropy: meanOfKnown(trace.merci?.entropies ?? []),
    pay: scored && payOfTrace(measurement!, scored, settings),
  };
}

export const GROUP_SUMMARY = {
  name: "overview",
  unscoredSettings: ["preset", "correctAt"],
  ofTrace: (trace, settings) => summaryBrief(filtered(trace, settings), settings),
  bytesOf: (brief) => bytesOfBrief(brief) + (brief.grams?.byteLength ?? 0),
  ofGroup(briefs, step, settings): GroupSummary {
    const group = figuresOfGroup(briefs, step, settings);
    const { traces } = group;
    const lengths = traces.filter(({ isHeldOut }) => !isHeldOut).map(({ tokens }) => tokens);
    return {
      size: traces.length,
      ...evidenceIn(traces),
      ...countAnswers(traces),
      overlap: overlapOf(known(traces.map(({ grams }) => grams))),
      characters: mean(traces.map(({ characters }) => characters)),
      // The longest traces are the likeliest to be unscored, so a mean of the rest would be too low.
      tokens: lengths.includes(null) ? null : meanOfKnown(lengths),
      cutOff: meanOfKnown(known(traces.map(({ isCutOff }) => isCutOff)).map(Number)),
      isCutOffLogged: traces.every(({ isCutOffLogged }) => isCutOffLogged),
      entropy: meanOfKnown(traces.map(({ entropy }) => entropy)),
      pay: payOfGroup(group),
    };
  },
} satisfies Summariser<GroupSummary, SummaryBrief>;

export const groupSummaries = new Summaries<GroupSummary>(GROUP_SUMMARY);

export const meanBonusOf = ({ pay }: GroupSummary): number | null => pay && sum(pay.bonus) / pay.scored;
