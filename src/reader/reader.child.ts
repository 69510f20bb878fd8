/** A thread for each open run. It parses the files and works through whole runs, so that the editor never waits. */
import { setImmediate as breathe } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { toFailure } from "../common/errors";
import { compareRuns } from "../compare/comparison";
import { digestOf, digestRun } from "../compare/digest";
import { evidenceOf, groupsForVerdict, verdictOf } from "../inspect/luck/verdict";
import { summaryOf, surveyChanges } from "../inspect/survey";
import { prepareQuery, tableAsCsv } from "../inspect/table";
import type { GroupOutline, Run } from "../runs/run";
import { suggestFields } from "../traces/import";
import { preparePage, runPageOf } from "../views/panel/run-pages";
import { reportedRun } from "../jobs/report";
import { Follower, SLICE_MS } from "./follower";
import type { FromReader, Question, Questions, RunSource, ToReader } from "./protocol";

const PROGRESS_INTERVAL_MS = 400;

class Superseded extends Error {}

/** Does some work for each of these groups, or for all once all are read, and pauses for other questions. */
type Walk = (work: (run: Run, group: GroupOutline) => unknown, groups?: number[]) => Promise<Run>;

const source = workerData as RunSource;
const send = (message: FromReader): void => parentPort!.postMessage(message);
const follower = new Follower(source, send);
const latest = new Map<string, number>();
/** Walks take turns, so that a hundred of them cannot keep a quick question waiting. */
let turn: Promise<unknown> = Promise.resolve();

const ANSWERS: {
  [Name in Question]: (
    request: Questions[Name]["request"],
    walk: Walk,
  ) => Questions[Name]["result"] | Promise<Questions[Name]["result"]>;
} = {
  open: () => follower.open().then(() => null),
  suggest: () => suggestFields(source.paths[0]!),
  group: (index) => follower.stored.run.load(follower.stored.run.groups[index]!),
  amend: ({ group, lines }) => (follower.stored.amend(group, lines), null),
  async summary({ groups, lens }, walk) {
    const run = await walk((...group) => surveyChanges(...group, lens), groups);
    return summaryOf(
      run,
      groups.map((index) => run.groups[index]!),
      lens,
    );
  },
  page: async ({ view, lens }, walk) =>
    runPageOf(await walk((...group) => preparePage(...group, lens, view)), lens, view),
  async verdict(settings, walk) {
    await follower.whole;
    const groups = groupsForVerdict(follower.stored.run).map(({ index }) => index);
    return verdictOf(await walk((...group) => evidenceOf(...group, settings), groups), settings);
  },
  csv: async ({ query, lens }, walk) =>
    tableAsCsv(await walk((...group) => prepareQuery(...group, lens, query)), lens, query),
  report: () => follower.whole.then(() => reportedRun(follower.stored)),
  digest: async (settings, walk) => digestRun(await walk((...group) => digestOf(...group, settings)), settings),
  compare: async ({ settings, second, ...options }, walk) =>
    compareRuns([await ANSWERS.digest(settings, walk), second], options),
};

function walkFor({ id, topic }: ToReader): Walk {
  return async (work, groups) => {
    if (!groups) await follower.whole;
    const walking = turn.then(async () => {
      const { run } = follower.stored;
      const indices = groups ?? [...run.groups.keys()];
      let [nextPause, nextProgress] = [0, performance.now() + PROGRESS_INTERVAL_MS];
      for (const [done, index] of indices.entries()) {
        if (performance.now() >= nextPause) {
          await breathe();
          if (topic !== undefined && latest.get(topic) !== id) throw new Superseded();
          nextPause = performance.now() + SLICE_MS;
        }
        if (performance.now() >= nextProgress) {
          send({ type: "progress", id, progress: { stage: "Working", done, total: indices.length, unit: "groups" } });
          nextProgress = performance.now() + PROGRESS_INTERVAL_MS;
        }
        work(run, run.groups[index]!);
      }
      return run;
    });
    turn = walking.catch(() => {});
    return walking;
  };
}

async function answer<Name extends Question>(message: ToReader<Name>): Promise<void> {
  const { id, question, request, topic } = message;
  if (topic !== undefined) latest.set(topic, id);
  try {
    const pending = ANSWERS[question](request, walkFor(message));
    // A group must not be awaited: the run could grow between its loading and the telling of the outline.
    const result: unknown = pending instanceof Promise ? await pending : pending;
    if (question === "group" || question === "amend") follower.tell();
    send({ type: "answer", id, result });
  } catch (error) {
    send(error instanceof Superseded ? { type: "superseded", id } : { type: "failed", id, failure: toFailure(error) });
  }
}

parentPort!.on("message", (message: ToReader) => void answer(message));
