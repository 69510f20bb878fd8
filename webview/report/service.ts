import type { PageHost } from "../../src/features/page";
import { PAGE_QUESTIONS } from "../../src/features/registry";
import { serveDirectly, type QuestionSet, type ServedRun } from "../../src/features/served-run";
import { rememberLast } from "../../src/method/remember";
import type { Settings } from "../../src/method/settings";
import { usualRanges } from "../../src/features/overview/events/story";
import { overviewOf } from "../../src/features/overview/overview";
import { rightRuleOf } from "../../src/runs/outcome/decide";
import { groupHolding } from "../../src/runs/run";
import { overviewPage } from "../../src/features/overview/overview-page";
import type { ComparedRuns, WholeRun } from "../../src/features/export/report-data";
import type { HeldRun } from "./beside";

/** For a run of which the report has the figures of every group, but only some of the traces. */
function serveExcerpt(run: HeldRun, { places, prompts, groups }: WholeRun): ServedRun {
  const held = new Map(places.map((place, at) => [place, at]));
  const overviewUnder = rememberLast((settings: Settings) =>
    overviewOf({ name: run.name, prompts }, groups, rightRuleOf(run, settings)),
  );
  // The traces are numbered as in the whole run.
  const tracesOf: ServedRun["tracesOf"] = ({ members }) => {
    const own = groupHolding(run, held.get(members[0]!) ?? -1);
    return own ? run.load(own).traces.map((trace, at) => ({ ...trace, index: members[at]! })) : null;
  };
  const warning = `This page covers the whole run, but the report has only ${run.size.toLocaleString("en")} of its traces.`;
  return {
    ...serveDirectly(run),
    tracesOf,
    overview: (settings) => Promise.resolve(overviewUnder(settings)),
    overviewOfPart(settings, view) {
      const overview = overviewUnder(settings);
      const page = overviewPage(overview, { ...view, ranges: usualRanges(overview) }, tracesOf);
      return Promise.resolve({ ...page, warnings: [...page.warnings, warning] });
    },
  };
}

/** Answers in the browser. What needs all of a run's text was worked out when the report was written, if it lacks some. */
export function askDirectly(runs: readonly HeldRun[], compared: ComparedRuns | undefined): PageHost["ask"] {
  const served = runs.map((run) =>
    run.whole ? serveExcerpt(run, run.whole) : { ...serveDirectly(run), trials: () => run.trials },
  );
  return async (keys, question, request) => {
    const sides = keys.map(Number);
    const { whole } = runs[sides[0]!]!;
    const written = {
      changes: whole?.changes,
      plan: whole?.plan,
      comparison: compared,
      comparedPhrases: compared?.changes,
    }[question];
    if (written !== undefined) return written;
    const answer = (PAGE_QUESTIONS as QuestionSet)[question]!;
    return await answer(request as never, ...(sides.map((side) => served[side]) as never[]));
  };
}
