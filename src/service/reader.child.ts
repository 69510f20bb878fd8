/** The service: a thread that holds an open run, or both runs of a comparison, so that the editor never waits for them. */
import { parentPort } from "node:worker_threads";
import { Cancelled } from "../common/errors";
import { atIntervals } from "../common/reporter";
import type { QuestionSet } from "../features/served-run";
import { serveFollowed } from "./followed-run";
import { QUESTIONS } from "./questions";
import { InputChanged } from "../rollouts/import";
import { Follower } from "./follower";
import { LiveOverview } from "./live-overview";
import { connect, type EditorCalls, type ServiceCalls } from "./protocol";

const PROGRESS_INTERVAL_MS = 400;
/** Nobody asks these again when a run is opened anew, so they must fail aloud. */
const ASKED_ONCE = ["open", "report", "tables", "csv"];

const held = new Map<number, [Follower, LiveOverview]>();
const underWay = new Map<AbortController, { runs: number[]; topic: string | undefined }>();

const editor = connect<EditorCalls, ServiceCalls>(parentPort!, {
  add(run, source) {
    const follower = new Follower(source, (event) => void editor.tell.asEvent(run, event));
    held.set(run, [follower, new LiveOverview(follower)]);
  },

  async ask(id, runs, question, request, topic) {
    for (const [earlier, asked] of underWay) if (topic !== undefined && asked.topic === topic) earlier.abort();
    const cancel = new AbortController();
    underWay.set(cancel, { runs, topic });
    try {
      const progress = atIntervals(PROGRESS_INTERVAL_MS, "Working", (done) => void editor.progress.asEvent(id, done));
      const served = runs.map((run) => serveFollowed(...held.get(run)!, { signal: cancel.signal, progress }));
      return await (QUESTIONS as QuestionSet)[question]!(request as never, ...(served as never[]));
    } catch (error) {
      // The follower is about to notice a file that was replaced, and the run is then opened again.
      throw error instanceof InputChanged && !ASKED_ONCE.includes(question) ? new Cancelled() : error;
    } finally {
      underWay.delete(cancel);
    }
  },

  remove(run) {
    for (const [cancel, { runs }] of underWay) if (runs.includes(run)) cancel.abort();
    for (const part of held.get(run) ?? []) part.close();
    held.delete(run);
  },
});
