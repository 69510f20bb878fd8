import { detached } from "../common/text";
import { markedByAny, NOISE_KINDS } from "../merci/noise/marks";
import { rememberLast } from "../merci/remember";
import type { Settings } from "../merci/settings";
import { distinct } from "../merci/statistics";
import {
  advantageGain,
  briefOf,
  bytesOfBrief,
  figuresOfGroup,
  filtered,
  type BriefTrace,
  type TraceAnalysis,
  type TraceFigures,
} from "../runs/analysis";
import { factsOf, type GroupFacts } from "../runs/group-facts";
import { rightRuleOf } from "../runs/outcome/decide";
import { factsOfTrace } from "../runs/outcome/facts";
import {
  evidenceOfTrace,
  outcomeOf,
  type Evidence,
  type RightRule,
  type TraceOutcome,
} from "../runs/outcome/right-rule";
import { mergeProvenance, originOf, provenanceOf, type Provenance } from "../runs/provenance";
import type { GroupOutline, Run, RunTrace } from "../runs/run";
import { Summaries, type Summariser } from "../runs/summaries";
import { coreOf } from "../traces/chat/question";
import { promptFidelityOf, type PromptFidelity, type Trace } from "../traces/trace";
import { changesBetween, isPaid, type Change, type SettingsInUse, type Standing } from "./changes";
import { luckSourceOf, luckyByHalves, type LuckBrief } from "./luck";
import { bonusesOfHalves } from "./luck/split-visits";

/** What a row holds that depends on its trace alone. */
interface OwnFigures {
  kept: number | null;
  noiseShare: number | null;
  /** The expected answer, and the one that the response gives. */
  answer: string | null;
  finalAnswer: string | null;
  evidence: Evidence;
  components: [name: string, value: number][];
  origin: ReturnType<typeof originOf>;
  fidelity: PromptFidelity;
}

/** A trace's figures, without its text. Whether it is right depends on its run, which a scan does not know. */
interface ScannedRow
  extends
    Standing,
    OwnFigures,
    Pick<TraceFigures, "number" | "reward" | "advantage" | "advantageSource" | "exploration" | "unscored"> {
  length: number | null;
  shaped: number | null;
  clipped: boolean;
  /** Which of its group's prompts it answers. */
  prompt: number;
  /** Null where it takes the whole group's tokens to tell. */
  isLucky: boolean | null;
}

/** What the views of a whole run are made from. */
export interface TraceRow extends ScannedRow, TraceOutcome {}

export interface GroupSurvey<Row = TraceRow> {
  traces: Row[];
  /** Nearly always one. */
  prompts: string[];
  gamma: number;
  advantageMismatch: boolean;
  provenance: Provenance;
  facts: GroupFacts;
}

export type ScannedSurvey = GroupSurvey<ScannedRow>;

export interface SurveyBrief extends BriefTrace, LuckBrief {
  own: OwnFigures;
  prompt: string;
  provenance: Provenance;
}

/** The share of tokens that any noise rule marks, whatever their decision. */
function noiseShare({ scored }: Pick<TraceAnalysis, "scored">): number | null {
  if (!scored) return null;
  const { decisions, noise, length } = scored;
  const marked = markedByAny(noise, NOISE_KINDS, decisions.length);
  let count = 0;
  for (let token = 0; token < marked.length; token++) if (marked[token] && decisions[token] !== "masked") count++;
  return count / (length || 1);
}

/** Numbers that ride along under a reward-like name, alone or in an object such as `rewards`. */
export function rewardComponents(trace: Trace): [string, number][] {
  return Object.entries(trace)
    .filter(([key]) => key !== "reward" && /reward|score/i.test(key))
    .flatMap(([key, value]): [string, unknown][] =>
      typeof value === "object" && value && !Array.isArray(value)
        ? Object.entries(value).map(([part, amount]) => [`${key}.${part}`, amount])
        : [[key, value]],
    )
    .filter((entry): entry is [string, number] => typeof entry[1] === "number");
}

export function surveyBrief(analysed: RunTrace & Pick<TraceAnalysis, "scored">, settings: Settings): SurveyBrief {
  const { trace, scored, measurement } = analysed;
  const [facts, luckSource] = [factsOfTrace(trace, settings.preset), luckSourceOf(analysed)];
  return {
    ...briefOf(analysed, settings),
    own: {
      kept: scored?.keptCounts.length ?? null,
      noiseShare: noiseShare(analysed),
      answer: trace.answer ?? null,
      finalAnswer: facts.finalAnswer && detached(facts.finalAnswer),
      evidence: evidenceOfTrace(facts),
      components: rewardComponents(trace),
      origin: originOf(trace),
      fidelity: promptFidelityOf(trace),
    },
    prompt: coreOf(trace),
    provenance: provenanceOf([analysed]),
    luckSource,
    halves: luckSource === "halves" ? bonusesOfHalves(measurement!, settings) : null,
  };
}

export const SURVEY = {
  name: "survey",
  ofTrace: (trace, settings) => surveyBrief(filtered(trace, settings), settings),
  bytesOf: (brief) => bytesOfBrief(brief) + brief.prompt.length,
  ofGroup(briefs, step, settings) {
    const group = figuresOfGroup(briefs, step, settings);
    const [prompts, lucky] = [distinct(briefs.map(({ prompt }) => prompt)), luckyByHalves(group)];
    const traces = group.traces.map((trace, place): ScannedRow => {
      const { number, reward, advantage, advantageSource, exploration, unscored, scored, shaping } = trace;
      return {
        number,
        reward,
        advantage,
        advantageSource,
        exploration,
        unscored,
        length: scored?.length ?? null,
        bonus: scored?.bonus ?? null,
        shaped: shaping?.shaped ?? null,
        gain: advantageGain(trace),
        paid: isPaid(trace),
        clipped: shaping?.clipped ?? false,
        prompt: prompts.indexOf(trace.prompt),
        isLucky: lucky[place] ?? null,
        ...trace.own,
      };
    });
    const provenance = mergeProvenance(briefs.map((brief) => brief.provenance));
    const { gamma, advantageMismatch } = group;
    return { traces, prompts: prompts.map(detached), gamma, advantageMismatch, provenance, facts: factsOf(group) };
  },
} satisfies Summariser<ScannedSurvey, SurveyBrief>;

export const surveys = new Summaries<ScannedSurvey>(SURVEY);

export const judgedSurvey = rememberLast((survey: ScannedSurvey, rule: RightRule): GroupSurvey => ({
  ...survey,
  traces: survey.traces.map((row) => ({ ...row, ...outcomeOf(row.evidence, rule) })),
}));

export function surveyOf(run: Run, group: GroupOutline, settings: Settings): GroupSurvey {
  return judgedSurvey(surveys.of(run, group, settings), rightRuleOf(run, settings));
}

export function surveyChanges(run: Run, group: GroupOutline, { settings, saved }: SettingsInUse): (Change | null)[] {
  const before = surveyOf(run, group, saved).traces;
  return settings === saved ? [] : changesBetween(before, surveyOf(run, group, settings).traces);
}
