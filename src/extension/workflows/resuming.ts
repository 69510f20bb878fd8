import { basename } from "node:path";
import type { StartedJob } from "../job-runner";
import { runKeyOf } from "../open-runs";
import { scoreBothInto } from "./comparing";
import type { WorkflowParts } from "./parts";
import { sampleInView, scoreInView } from "./scoring";

const NAMES: Record<StartedJob["job"], string> = {
  audit: "The audit of a head",
  difference: "Colouring by a difference",
  farm: "The farming test",
  fit: "Fitting a head",
  grade: "Grading",
  merge: "Merging heads",
  sample: "Sampling",
  score: "Scoring",
  scoreTogether: "Scoring a comparison",
};

/** Undefined for a job that keeps nothing until it ends. */
function wayToResume(parts: WorkflowParts, { job, request }: StartedJob): (() => Promise<void>) | undefined {
  if (job === "sample") return () => sampleInView(parts, request);
  if (job === "scoreTogether") return () => scoreBothInto(parts, request);
  if (job !== "score") return undefined;
  return async () => {
    await parts.navigator.openRun(runKeyOf(request.inputs));
    await scoreInView(parts, request);
  };
}

/** Says that a job ended with the window, and offers to go on with it where its finished work was kept. */
export async function offerToResume(parts: WorkflowParts): Promise<void> {
  const { jobs, messages } = parts;
  const started = jobs.takeInterrupted();
  if (!started) return;
  const into = "out" in started.request ? ` into ${basename(started.request.out)}` : "";
  const stopped = `${NAMES[started.job]}${into} stopped when the window was closed or reloaded.`;
  const resume = wayToResume(parts, started);
  if (!resume) return messages.inform(`${stopped} Nothing was written, so start it again.`);
  const kept = "What was finished is saved. Resume it now, or start the same job later and it goes on from there.";
  if (!(await messages.offer(`${stopped} ${kept}`, "Resume"))) return;
  jobs.refuseIfBusy();
  await resume();
}
