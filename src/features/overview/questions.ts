import type { Settings } from "../../method/settings";
import { eventsOf, failuresAmong, likeliestCause } from "./events/story";
import { numberedSteps, type StepRange } from "./overview";
import { sampleOfRanges } from "../phrases/phrase-sample";
import { promptHistory } from "./prompt-history";
import { overviewPage, type OverviewView } from "./overview-page";
import { sentenceOf } from "./events/wording";
import { phraseChanges } from "../phrases/phrase-changes";
import type { ServedRun } from "../served-run";

export const OVERVIEW_QUESTIONS = {
  overview: async ({ settings, view }: { settings: Settings; view: OverviewView }, run: ServedRun) =>
    run.overviewOfPart?.(settings, view) ?? overviewPage(await run.overview(settings), view, run.tracesOf),

  changes: async ({ settings, ranges }: { settings: Settings; ranges: [StepRange, StepRange] }, run: ServedRun) =>
    phraseChanges(sampleOfRanges(await run.overview(settings), ranges), run, run),

  history: async ({ settings, prompt }: { settings: Settings; prompt: number }, run: ServedRun) => {
    const course = (await run.overview(settings)).prompts.find((one) => one.prompt === prompt);
    return course ? promptHistory(course, run.tracesOf, settings) : null;
  },

  /** Each failure with the step at which it begins, and the sentence of its likeliest cause. */
  failures: async (settings: Settings, run: ServedRun) => {
    const overview = await run.overview(settings);
    const failures = failuresAmong(eventsOf(overview)).map((failure) => ({
      step: failure[0]!.step,
      sentence: sentenceOf(likeliestCause(failure), overview),
    }));
    return { lastStep: numberedSteps(overview).at(-1)!, failures };
  },
};
