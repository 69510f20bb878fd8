import { counted } from "../../common/text";
import { rememberLast } from "../../method/remember";
import { meanOfKnown, sum } from "../../method/statistics";
import type { Curve } from "./curves";
import type { TracesOf } from "./events/examples";
import { eventsOf, usualRanges } from "./events/story";
import { numberedSteps, type Overview, type StepRange } from "./overview";
import type { RunPay } from "./pay";
import { verdictOf } from "./events/wording";
import { cautionOnCurve, sentencesOf, warningsOf } from "./wording";
import { heatMapOf, type HeatMap, type HeatQuery } from "./heat-map";
import { chosenEvent, drawnEvents, drawnExamples, type StoryPage } from "./story-page";

/** What the user has chosen in an overview. */
export interface OverviewView extends HeatQuery {
  /** The prompt whose own page is open. */
  prompt: number | null;
  /** The place of the event whose traces are shown; null for the likeliest cause of the first problem. */
  event: number | null;
  /** The steps that "What changed" compares; null for the usual ones. */
  ranges: [StepRange, StepRange] | null;
}

export const FIRST_VIEW: OverviewView = {
  prompt: null,
  event: null,
  ranges: null,
  measure: "agreement",
  order: "collapse",
  search: "",
  offset: 0,
};

export interface DrawnCurve extends Pick<Curve, "key" | "title" | "meaning" | "places"> {
  /** What to know before believing it, in a word or two. */
  caution: string;
  values: (number | null)[];
}

export interface ValidationCurves {
  size: string;
  steps: number[];
  curves: DrawnCurve[];
}

export interface OverviewPage {
  name: string;
  size: string;
  /** What is said instead of the sentences while the run is being read. */
  progress: string;
  verdict: string | null;
  story: StoryPage;
  sentences: string[];
  warnings: string[];
  /** Each with a trace to open. */
  steps: { step: number; trace: number; bonusByKind: number[] | null }[];
  curves: DrawnCurve[];
  /** A report has none, since it holds only the training rollouts. */
  validation?: ValidationCurves | null;
  /** How many steps on either side of a point its trend takes in; 0 where the steps are steady enough. */
  smoothing: number;
  pay: RunPay | null;
  heat: HeatMap;
  ranges: [StepRange, StepRange] | null;
}

export function describeSize(overview: Overview): string {
  const { groups, prompts } = overview;
  const steps = numberedSteps(overview);
  const traces = sum(overview.steps.map((step) => step.traces));
  return `${counted(traces, "trace")} in ${counted(groups.length, "group")}, on ${counted(prompts.length, "prompt")}${steps.length > 0 ? `, over ${counted(steps.length, "step")}` : ""}`;
}

/** A fault or a kind of section that is so rare is not worth a curve. */
const RARE = 0.02;

/** Those that have values. One length is enough, and pass@1 is left out where the reward's curve shows it. */
export function drawnCurves(overview: Overview): DrawnCurve[] {
  const { curves, steps, k } = overview;
  const hasTokens = steps.every(({ values }) => values["tokens"] !== null);
  const isRewardAccuracy = steps.every(({ values }) => Math.abs(values["pass@1"]! - values["mean_reward"]!) < 0.005);
  const spare = [hasTokens ? "characters" : "tokens", ...(k > 1 && isRewardAccuracy ? ["pass@1"] : [])];
  const shown = steps.length > 1 ? steps.filter(({ step }) => step !== null) : steps;
  return curves
    .filter(({ key }) => !spare.includes(key) && shown.some(({ values }) => values[key] !== null))
    .filter(
      ({ key, isMostlyZero, isFromOutline }) =>
        !(isMostlyZero ?? isFromOutline) || meanOfKnown(shown.map(({ values }) => values[key]!))! >= RARE,
    )
    .map(({ key, title, meaning, places }) => {
      const [caution, reason] = cautionOnCurve(key, overview);
      return {
        ...{ key, title, places },
        meaning: `${meaning} ${reason}`.trimEnd(),
        caution,
        values: shown.map(({ values }) => values[key]!),
      };
    });
}

/** With a group or two a step, a curve shows little but which prompts were hard. */
const TREND = { groups: 8, stepsForEach: 30 };

function smoothingFor({ groups, steps }: Overview): number {
  const reach = Math.floor(TREND.groups / 2 / (groups.length / steps.length));
  return Math.min(reach, Math.floor(steps.length / TREND.stepsForEach));
}

const figuresOf = rememberLast(
  (overview: Overview): Pick<OverviewPage, "name" | "size" | "steps" | "curves" | "smoothing" | "pay"> => ({
    name: overview.name,
    size: describeSize(overview),
    steps: overview.steps.flatMap(({ step, groups, bonusByKind }) =>
      step === null ? [] : { step, trace: groups[0]!.group.members[0]!, bonusByKind },
    ),
    curves: drawnCurves(overview),
    smoothing: smoothingFor(overview),
    pay: overview.pay,
  }),
);

const wordsOf = rememberLast((overview: Overview) => ({
  verdict: verdictOf(overview),
  events: drawnEvents(overview),
  sentences: sentencesOf(overview),
  warnings: warningsOf(overview),
}));

const NO_STORY: StoryPage = { events: [], chosen: -1, examples: [] };

/** With `progress`, the overview is of a part of the run, and no verdict is given yet. */
export function overviewPage(overview: Overview, view: OverviewView, tracesOf: TracesOf, progress = ""): OverviewPage {
  const page = { ...figuresOf(overview), progress, heat: heatMapOf(overview, view) };
  if (progress) return { ...page, verdict: null, story: NO_STORY, sentences: [], warnings: [], ranges: null };
  const [{ events, ...words }, event] = [wordsOf(overview), chosenEvent(overview, view.event)];
  const story = event && {
    events,
    chosen: eventsOf(overview).indexOf(event),
    examples: drawnExamples(overview, event, tracesOf),
  };
  return { ...page, ...words, story: story ?? NO_STORY, ranges: view.ranges ?? usualRanges(overview, event) };
}
