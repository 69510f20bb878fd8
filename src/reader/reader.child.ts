/** A thread for each open run. It works through whole runs, so that the editor never waits. */
import { parentPort, workerData } from "node:worker_threads";
import { Cancelled, toFailure } from "../common/errors";
import { pauses } from "../common/pauses";
import { compareRuns } from "../compare/comparison";
import { digestRun, digests } from "../compare/digest";
import type { SettingsInUse } from "../inspect/changes";
import { casesByGroup } from "../inspect/findings/in-traces";
import { evidenceOf, groupsForVerdict } from "../inspect/luck/repeatability";
import { verdictOf } from "../wording/repeatability";
import { surveyChanges, surveys } from "../inspect/survey";
import { summaryOf } from "../views/summary";
import { csvParts, needsFindings, prepareQuery, type TableQuery } from "../inspect/table";
import { writeTables } from "../jobs/parquet-tables";
import { reportedRun } from "../jobs/report";
import type { Settings } from "../merci/settings";
import { distinct } from "../merci/statistics";
import { eventsOf, failuresAmong, likeliestCause } from "../overview/events/story";
import { groupSummaries } from "../overview/group-summary";
import { numberedSteps } from "../overview/overview";
import { changesBetweenSides, responsesIn, sampleOfRanges, type PhraseSample } from "../overview/phrase-sample";
import type { PhraseChanges, Response } from "../overview/phrases";
import { promptHistory } from "../overview/prompt-history";
import type { GroupOutline, Run } from "../runs/run";
import type { Summarising } from "../runs/stored-run";
import type { Wanted } from "../runs/summaries";
import { trialOf } from "../traces/fields/advice";
import { firstRecordsOf } from "../traces/files/first-records";
import { InputChanged, suggestFields } from "../traces/import";
import { recordShapeOf } from "../traces/record-shape";
import { preparePage, runPageOf } from "../views/panel/run-pages";
import { sentenceOf } from "../wording/events";
import { Follower } from "./follower";
import { LiveOverview } from "./live-overview";
import type { FromReader, Question, Questions, RunSource, ToReader } from "./protocol";

const PROGRESS_INTERVAL_MS = 400;

/** How the work on one question pauses for others, tells of its progress, and ends if it is superseded. */
interface Work extends Summarising {
  /** Does something for each of these groups, or for all once all are read. */
  walk: (work: (run: Run, group: GroupOutline) => unknown, groups?: number[]) => Promise<Run>;
  /** Of all groups, once all are read. */
  summarise: (summaries: Wanted["summaries"], settings: Settings) => Promise<Run>;
}

const source = workerData as RunSource;
const send = (message: FromReader): void => parentPort!.postMessage(message);
const follower = new Follower(source, send);
const overviews = new LiveOverview(follower);
const latest = new Map<string, AbortController>();
/** Walks take turns, so that a hundred of them cannot keep a quick question waiting. */
let turn: Promise<unknown> = Promise.resolve();
let lastChanges: { key: string; changes: PhraseChanges } | undefined;

async function surveyAll(
  { summarise }: Work,
  { settings, saved }: SettingsInUse,
  query: TableQuery | null,
): Promise<void> {
  for (const one of distinct([saved, settings])) await summarise(surveys, one);
  if (!query || needsFindings(query)) await summarise(casesByGroup, settings);
}

async function responsesOn(sample: PhraseSample, side: 0 | 1, { walk }: Work): Promise<Response[][]> {
  const read = new Map<number, Response[]>();
  await walk(
    (run, group) => read.set(group.index, responsesIn(run, group)),
    sample.flatMap((sides) => sides[side]),
  );
  return sample.map((sides) => sides[side].flatMap((index) => read.get(index)!));
}

const ANSWERS: {
  [Name in Question]: (
    request: Questions[Name]["request"],
    work: Work,
  ) => Questions[Name]["result"] | Promise<Questions[Name]["result"]>;
} = {
  open: () => follower.open().then(() => null),
  suggest: () => suggestFields(source.paths[0]!),
  trial: async (fields) => trialOf(await firstRecordsOf(source.paths[0]!), fields),
  shape: () => recordShapeOf(source.paths[0]!, source.layout),
  group: (index) => follower.stored.run.load(follower.stored.run.groups[index]!),
  amend: ({ group, lines }) => (follower.stored.amend(group, lines), null),
  async summary({ groups, inUse }, { walk }) {
    const run = await walk((...group) => surveyChanges(...group, inUse), groups);
    return summaryOf(
      run,
      groups.map((index) => run.groups[index]!),
      inUse,
    );
  },
  async page({ view, inUse, notes }, work) {
    if (view.page === "notes") return follower.whole.then(() => runPageOf(follower.stored.run, inUse, view, notes));
    await surveyAll(work, inUse, view.page === "table" ? view.query : null);
    return runPageOf(await work.walk((...group) => preparePage(...group, inUse, view)), inUse, view, notes);
  },
  async verdict(settings, { walk }) {
    await follower.whole;
    const groups = groupsForVerdict(follower.stored.run).map(({ index }) => index);
    return verdictOf(await walk((...group) => evidenceOf(...group, settings), groups), settings);
  },
  async csv({ query, inUse, notes }, work) {
    await surveyAll(work, inUse, query);
    return [...csvParts(await work.walk((...group) => prepareQuery(...group, inUse, query)), inUse, query, notes)];
  },
  report: (choice, work) => follower.whole.then(() => reportedRun(follower.stored, choice, work)),
  async tables({ settings, folder }, { summarise }) {
    await summarise(surveys, settings);
    await writeTables(await summarise(groupSummaries, settings), settings, folder);
    return null;
  },
  digest: async (settings, { summarise }) => digestRun(await summarise(digests, settings), settings),
  compare: async ({ settings, second, ...options }, work) =>
    compareRuns([await ANSWERS.digest(settings, work), second], options),
  overview: ({ settings, view }) => overviews.page(settings, view),
  async failures(settings) {
    const overview = await overviews.whole(settings);
    const failures = failuresAmong(eventsOf(overview)).map((failure) => ({
      step: failure[0]!.step,
      sentence: sentenceOf(likeliestCause(failure), overview),
    }));
    return { lastStep: numberedSteps(overview).at(-1)!, failures };
  },
  async history({ settings, prompt }) {
    const course = (await overviews.whole(settings)).prompts.find((one) => one.prompt === prompt);
    return course
      ? promptHistory(course, (group) => follower.stored.run.load(group, { inPassing: true }).traces, settings)
      : null;
  },
  async changes({ settings, ranges }, work) {
    const sample = sampleOfRanges(await overviews.whole(settings), ranges);
    const key = JSON.stringify([
      sample,
      sample.flat(2).map((index) => follower.stored.run.groups[index]!.members.length),
    ]);
    if (lastChanges?.key !== key)
      lastChanges = {
        key,
        changes: changesBetweenSides(await responsesOn(sample, 0, work), await responsesOn(sample, 1, work)),
      };
    return lastChanges.changes;
  },
  responses: (sample, work) => responsesOn(sample, 1, work),
  phrases: async ({ sample, second }, work) => changesBetweenSides(await responsesOn(sample, 0, work), second),
};

function workFor({ id, topic }: ToReader): Work {
  const cancel = new AbortController();
  if (topic !== undefined) {
    latest.get(topic)?.abort();
    latest.set(topic, cancel);
  }
  const { signal } = cancel;
  let nextProgress = performance.now() + PROGRESS_INTERVAL_MS;
  const progress: NonNullable<Summarising["progress"]> = (count) => {
    if (performance.now() < nextProgress) return;
    send({ type: "progress", id, progress: { stage: "Working", ...count(), unit: "groups" } });
    nextProgress = performance.now() + PROGRESS_INTERVAL_MS;
  };
  return {
    signal,
    progress,
    async summarise(summaries, settings) {
      await follower.whole;
      await follower.stored.summarise({ summaries, settings }, { signal, progress });
      return follower.stored.run;
    },
    async walk(work, groups) {
      if (!groups) await follower.whole;
      const walking = turn.then(async () => {
        const [{ run }, pause] = [follower.stored, pauses()];
        const indices = groups ?? [...run.groups.keys()];
        for (const [done, index] of indices.entries()) {
          await pause();
          if (signal.aborted) throw new Cancelled();
          progress(() => ({ done, total: indices.length }));
          work(run, run.groups[index]!);
        }
        return run;
      });
      turn = walking.catch(() => {});
      return walking;
    },
  };
}

async function answer<Name extends Question>(message: ToReader<Name>): Promise<void> {
  const { id, question, request } = message;
  try {
    const pending = ANSWERS[question](request, workFor(message));
    // A group must not be awaited: the run could grow between its loading and the telling of the outline.
    const result: unknown = pending instanceof Promise ? await pending : pending;
    if (question === "group" || question === "amend") follower.tell();
    send({ type: "answer", id, result });
  } catch (error) {
    // The follower is about to notice a file that was replaced, and the run is then opened again.
    const isMoot =
      error instanceof Cancelled ||
      (error instanceof InputChanged && !["open", "report", "tables", "csv"].includes(question));
    send(isMoot ? { type: "superseded", id } : { type: "failed", id, failure: toFailure(error) });
  }
}

parentPort!.on("message", (message: ToReader) => void answer(message));
