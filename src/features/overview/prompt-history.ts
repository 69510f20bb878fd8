/** One prompt through training: its groups, its answers' shares, and its approaches. */
import { group } from "d3-array";
import { counted, excerpt } from "../../common/text";
import type { Settings } from "../../method/settings";
import { known, mean, meanOfKnown, sum } from "../../method/statistics";
import { outcomeIn } from "../../runs/analysis";
import { questionIn } from "../../runs/prompt-list";
import type { GroupOutline, RunTrace } from "../../runs/run";
import {
  answersOf,
  typicalTrace,
  describeAnswer,
  describeAnswers,
  givenAmong,
  poolAnswers,
  rightMarkOf,
  verdictOn,
  type Answer,
} from "./answers";
import { approachesOf, type Approach, type Sorting } from "./approaches";
import { describeCollapse } from "./collapse";
import { meanBonusOf, type SummarisedGroup } from "./group-summary";
import type { PromptCourse } from "./overview";
import { spreadOver } from "../phrases/phrase-sample";
import { chanceOfHits } from "./significance";

/** Each of these is read from its file, and searched for its results. */
const TRACES_GROUPED = 400;
const [ANSWERS_SHOWN, APPROACHES_SHOWN] = [5, 8];
/** An approach has come or gone only if its traces would seldom lie so far to one side by chance. */
const BY_CHANCE = 0.005;
const LEAD_IN = 90;

/** The share of something among the traces of each step, and a trace there that has it. */
export type Shares = ({ share: number; trace: number } | null)[];

export interface ApproachCourse {
  name: string;
  traces: number;
  right: number | null;
  example: { trace: number; text: string };
  appearedAt: number | null;
  /** The first step that lacks it for good. */
  vanishedAt: number | null;
  shares: Shares;
}

export interface PromptHistory {
  prompt: number;
  text: string;
  sentences: string[];
  collapsedAt: number | null;
  groups: {
    name: string;
    step: number | null;
    trace: number;
    size: number;
    right: number;
    labelled: number;
    answers: string;
    overlap: number | null;
    bonus: number | null;
  }[];
  steps: (number | null)[];
  answers: { text: string; mark: string; isRight: boolean; isRest?: true; shares: Shares }[];
  /** The steps whose traces were grouped into approaches, and how many traces those are. */
  approachSteps: (number | null)[];
  grouped: number;
  /** Null where the traces cannot be sorted reliably. */
  basis: Sorting["basis"] | null;
  approaches: ApproachCourse[];
}

const byStep = (visits: readonly SummarisedGroup[]): Map<number | null, SummarisedGroup[]> =>
  group(visits, (one) => one.group.step);

function answerShares(visits: readonly SummarisedGroup[]): PromptHistory["answers"] {
  const steps = [...byStep(visits).values()];
  const sharesOf = (isOwn: (answer: Answer) => boolean): Shares =>
    steps.map((groups) => {
      const own = groups.flatMap(({ group: { members }, summary }) =>
        answersOf(summary)
          .filter(isOwn)
          .map(([, count, , member]) => ({ count, trace: members[member]! })),
      );
      return own[0]
        ? {
            share: sum(own.map(({ count }) => count)) / sum(groups.map(({ summary }) => summary.size)),
            trace: own[0].trace,
          }
        : null;
    });
  const all = poolAnswers(visits.map(({ summary }) => summary));
  const isRightAnswer = (answer: Answer): boolean => answer[0] !== null && verdictOn(answer) !== "wrong";
  // The right answer is shown however rare it is.
  const rightAnswer = all.find(isRightAnswer);
  const shown = [...new Set([...(rightAnswer ? [rightAnswer] : []), ...all])].slice(0, ANSWERS_SHOWN);
  const rest = all.length - shown.length;
  return [
    ...shown.map((answer) => ({
      text: describeAnswer(answer[0]),
      mark: rightMarkOf(answer),
      isRight: isRightAnswer(answer),
      shares: sharesOf(([text]) => text === answer[0]),
    })),
    ...(rest > 0
      ? [
          {
            text: counted(rest, "other"),
            mark: "",
            isRight: false,
            isRest: true as const,
            shares: sharesOf(([text]) => !shown.some(([one]) => one === text)),
          },
        ]
      : []),
  ];
}

/** Most responses open alike, so an example starts shortly before what sets it apart. */
function passageAt(response: string, at: number): string {
  const start = at > LEAD_IN ? at - LEAD_IN + response.slice(at - LEAD_IN, at).search(/\s/) + 1 : 0;
  return `${start > 0 ? "…" : ""}${excerpt(response.slice(start, start + 1000), 240)}`;
}

function approachCourses(
  all: readonly Approach[],
  traces: readonly (RunTrace & { step: number | null })[],
  isRight: (trace: RunTrace) => boolean | null,
): ApproachCourse[] {
  const steps = [...group(traces, ({ step }) => step)];
  return all.slice(0, APPROACHES_SHOWN).map(({ name, members, exampleStart }) => {
    const own = new Set(members.map((at) => traces[at]!));
    const shares = steps.map(([, inStep]) => {
      const found = inStep.filter((trace) => own.has(trace));
      return found[0] ? { share: found.length / inStep.length, trace: found[0].index } : null;
    });
    const [first, last] = [shares.findIndex(Boolean), shares.findLastIndex(Boolean)];
    const isConfined = (some: typeof steps): boolean =>
      chanceOfHits(own.size, sum(some.map(([, inStep]) => inStep.length)), own.size, traces.length) < BY_CHANCE;
    const verdicts = known([...own].map(isRight));
    const example = traces[members[0]!]!;
    return {
      name,
      traces: own.size,
      right: meanOfKnown(verdicts.map(Number)),
      example: { trace: example.index, text: passageAt(example.trace.response, exampleStart) },
      appearedAt: isConfined(steps.slice(first)) ? steps[first]![0] : null,
      vanishedAt: isConfined(steps.slice(0, last + 1)) ? steps[last + 1]![0] : null,
      shares,
    };
  });
}

function sentencesOn({ visits, collapse, isTested }: PromptCourse): string[] {
  const answers = givenAmong(poolAnswers(visits.map(({ summary }) => summary)));
  const steps = byStep(visits).size;
  const opening = `This prompt has ${counted(sum(visits.map(({ summary }) => summary.size)), "trace")}${steps > 1 ? ` over ${steps} steps` : ""}, with ${counted(answers.length, "different answer")}.`;
  if (collapse) return [opening, `It collapsed at step ${collapse.step}: ${describeCollapse(collapse)}.`];
  return [opening, ...(isTested ? ["It shows no lasting collapse."] : [])];
}

/** `load` gives null for a group whose traces are not at hand, as in the report of a large run. */
export function promptHistory(
  course: PromptCourse,
  load: (group: GroupOutline) => RunTrace[] | null,
  settings: Settings,
): PromptHistory {
  const { prompt, text, visits, collapse } = course;
  const read = spreadOver(visits, TRACES_GROUPED / mean(visits.map(({ summary }) => summary.size)));
  const traces = read
    .flatMap(({ group: own }) => (load(own) ?? []).map((trace) => ({ ...trace, step: own.step })))
    .slice(0, 2 * TRACES_GROUPED);
  const isRight = ({ trace }: RunTrace): boolean | null => outcomeIn(course, trace, settings).right;
  const sorting = approachesOf(
    questionIn(text),
    traces.map(({ trace }) => trace.response),
    traces.map((trace) => isRight(trace) === true),
  );
  return {
    ...{ prompt, text, sentences: sentencesOn(course), collapsedAt: collapse?.step ?? null },
    groups: visits.map(({ group: { name, step, members }, summary }) => ({
      ...{
        name,
        step,
        trace: typicalTrace({ members }, summary),
        size: summary.size,
        right: summary.right,
        labelled: summary.labelled,
      },
      ...{ answers: describeAnswers(answersOf(summary)), overlap: summary.overlap, bonus: meanBonusOf(summary) },
    })),
    steps: [...byStep(visits).keys()],
    answers: answerShares(visits),
    approachSteps: [...new Set(traces.map(({ step }) => step))],
    grouped: traces.length,
    basis: sorting?.basis ?? null,
    approaches: approachCourses(sorting?.approaches ?? [], traces, isRight),
  };
}
