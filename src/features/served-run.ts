import type { Progress } from "../common/reporter";
import { rememberLast } from "../method/remember";
import type { Settings } from "../method/settings";
import type { SavedTrial } from "./farming/trials";
import { groupSummaries } from "./overview/group-summary";
import { overviewOfRun, type Overview } from "./overview/overview";
import type { GroupOutline, Run, RunTrace } from "../runs/run";
import type { SummaryRequest } from "../runs/summaries";
import type { OverviewPage, OverviewView } from "./overview/overview-page";

/**
 * A run as a question sees it. In the editor the run may still be growing, so these methods wait until all of it is
 * read, pause for other questions, report progress, and throw `Cancelled` once the question is superseded.
 */
export interface ServedRun {
  whole: () => Promise<Run>;
  /** Makes the summaries that the run's groups lack. */
  summarise: (wanted: SummaryRequest) => Promise<Run>;
  /** Visits every group, or the given groups, which does not wait for the rest of the run. */
  walk: (visit: (run: Run, group: GroupOutline) => unknown, groups?: number[]) => Promise<Run>;
  overview: (settings: Settings) => Promise<Overview>;
  /** Null for a group that a report left out. */
  tracesOf: (group: GroupOutline) => RunTrace[] | null;
  /** What the farming test has saved beside the run. */
  trials?: () => SavedTrial[];
  /** For a run that is not all at hand: one that is still being read, or of which a report has only some traces. */
  overviewOfPart?: (settings: Settings, view: OverviewView) => Promise<OverviewPage>;
}

/** Functions of a request and of one or two runs. Requests and answers cross threads, so they are plain data. */
export type QuestionSet = Record<string, (request: never, ...runs: never[]) => unknown>;

export interface AskOptions {
  /** A later question on the same topic cancels this one. */
  topic?: string;
  progress?: (progress: Progress) => void;
}

export type Ask<Questions extends QuestionSet> = <Name extends keyof Questions & string>(
  question: Name,
  request: Parameters<Questions[Name]>[0],
  options?: AskOptions,
) => Promise<Awaited<ReturnType<Questions[Name]>>>;

const rememberedOverview = rememberLast(overviewOfRun);

/** A run that is already read, as the report and the command line have it. Without `prepare`, summaries are made as they are used. */
export function serveDirectly(run: Run, prepare?: (wanted: SummaryRequest) => Promise<void>): ServedRun {
  return {
    whole: () => Promise.resolve(run),
    summarise: (wanted) => Promise.resolve(prepare?.(wanted)).then(() => run),
    walk(visit, groups = [...run.groups.keys()]) {
      for (const index of groups) visit(run, run.groups[index]!);
      return Promise.resolve(run);
    },
    async overview(settings) {
      await prepare?.({ summaries: groupSummaries, settings });
      return rememberedOverview(run, settings);
    },
    tracesOf: (group) => run.load(group, { inPassing: true }).traces,
  };
}
