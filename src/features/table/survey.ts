/** A row for each trace of a group. The table, the findings, the side bar and the exports of traces are made from these. */
import { detached } from "../../common/text";
import type { TraceBonus } from "../../method/bonus";
import { NOISE_KINDS } from "../../method/noise/marks";
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import { distinct } from "../../method/statistics";
import type { TraceFigures } from "../../runs/analysis";
import { factsOf, type GroupFacts } from "../../runs/group-facts";
import { rightRuleOf } from "../../runs/outcome/decide";
import {
  evidenceOfTrace,
  outcomeOf,
  type Evidence,
  type RightRule,
  type TraceOutcome,
} from "../../runs/outcome/right-rule";
import { mergeProvenance, originOf, provenanceOf, type Provenance } from "../../runs/provenance";
import { summariserOf, type RowPart } from "../../runs/rows";
import type { GroupOutline, Run } from "../../runs/run";
import { Summaries } from "../../runs/summaries";
import { traceFiguresIn, type FigureValues, type TraceFigure } from "../../runs/trace-figures";
import { coreOf } from "../../rollouts/chat/question";
import { promptFidelityOf, type PromptFidelity, type Trace } from "../../rollouts/trace";
import { bonusEffectOf, changesBetween, type BonusEffect, type Change, type SettingsInUse } from "../what-if/changes";
import { luckSourceOf, luckyByHalves, type LuckCells } from "../luck";
import { bonusesOfHalves } from "../luck/split-visits";

/** What a row holds that depends on its trace alone. */
interface OwnFigures {
  characters: number;
  kept: number | null;
  hasNoise: boolean;
  figures: FigureValues;
  /** The expected answer, and the one that the response gives. */
  answer: string | null;
  finalAnswer: string | null;
  evidence: Evidence;
  components: Record<string, number>;
  origin: ReturnType<typeof originOf>;
  fidelity: PromptFidelity;
}

/** A trace's figures, without its text. Whether it is right depends on its run, which a scan does not know. */
interface ScannedRow
  extends
    BonusEffect,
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

interface SurveyCells extends LuckCells {
  own: OwnFigures;
  prompt: string;
  provenance: Provenance;
}

/** Whether a noise rule marks any of the policy's own tokens, whatever their decision. */
const hasNoise = ({ noise, decisions }: TraceBonus): boolean =>
  NOISE_KINDS.some((kind) => noise[kind].some((mark, token) => mark && decisions[token] !== "masked"));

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

export const surveyPart = (figures: readonly TraceFigure[]): RowPart<SurveyCells, ScannedSurvey> => ({
  ofTrace(read, settings) {
    const { trace, scored, measurement, facts } = read;
    const luckSource = luckSourceOf(read);
    return {
      own: {
        characters: trace.response.length,
        kept: scored?.keptCounts.length ?? null,
        hasNoise: scored !== null && hasNoise(scored),
        figures: Object.fromEntries(
          figures.map(({ key, isSlow, of }) => [key, isSlow && !scored ? null : of(read, settings)]),
        ),
        answer: trace.answer ?? null,
        finalAnswer: facts.finalAnswer && detached(facts.finalAnswer),
        evidence: evidenceOfTrace(facts),
        components: Object.fromEntries(rewardComponents(trace)),
        origin: originOf(trace),
        fidelity: promptFidelityOf(trace),
      },
      prompt: coreOf(trace),
      provenance: provenanceOf([read]),
      luckSource,
      halves: luckSource === "halves" ? bonusesOfHalves(measurement!, settings) : null,
    };
  },
  bytesOf: ({ prompt }) => prompt.length,
  ofGroup(group) {
    const [prompts, lucky] = [distinct(group.traces.map(({ prompt }) => prompt)), luckyByHalves(group)];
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
        shaped: shaping?.shaped ?? null,
        clipped: shaping?.clipped ?? false,
        prompt: prompts.indexOf(trace.prompt),
        isLucky: lucky[place] ?? null,
        ...bonusEffectOf(trace),
        ...trace.own,
      };
    });
    const provenance = mergeProvenance(group.traces.map((trace) => trace.provenance));
    const { gamma, advantageMismatch } = group;
    return { traces, prompts: prompts.map(detached), gamma, advantageMismatch, provenance, facts: factsOf(group) };
  },
});

export const SURVEY = summariserOf("survey", surveyPart(traceFiguresIn("table", "json")));

export const surveys = new Summaries(SURVEY);

export const judgedSurvey = rememberLast((survey: ScannedSurvey, rule: RightRule): GroupSurvey => ({
  ...survey,
  traces: survey.traces.map((row) => ({ ...row, ...outcomeOf(row.evidence, rule) })),
}));

export function surveyOf(run: Run, group: GroupOutline, settings: Settings): GroupSurvey {
  return judgedSurvey(surveys.of(run, group, settings), rightRuleOf(run, settings));
}

export function componentNamesIn(run: Run, settings: Settings): string[] {
  const rows = run.groups.flatMap((group) => surveys.of(run, group, settings).traces);
  return distinct(rows.flatMap(({ components }) => Object.keys(components)));
}

export function surveyChanges(run: Run, group: GroupOutline, { settings, saved }: SettingsInUse): (Change | null)[] {
  const before = surveyOf(run, group, saved).traces;
  return settings === saved ? [] : changesBetween(before, surveyOf(run, group, settings).traces);
}
