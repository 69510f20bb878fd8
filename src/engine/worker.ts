/** The child process: it runs one job and ends. Inference blocks the event loop, and a native crash cannot be caught. */
import { rmSync } from "node:fs";
import { expectedFailure, UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import { fit } from "./fit";
import type { FromWorker, JobName, Jobs, ToWorker } from "./protocol";
import { sample } from "./sample";
import { score } from "./score";

const PROGRESS_INTERVAL_MS = 100;

let lastProgress = { stage: "", time: 0 };

function send(message: FromWorker, sent: () => void = () => {}): void {
  process.send!(message, sent);
}

const reporter: Reporter = {
  progress(progress) {
    if (progress.stage === lastProgress.stage && Date.now() - lastProgress.time < PROGRESS_INTERVAL_MS) return;
    lastProgress = { stage: progress.stage, time: Date.now() };
    send({ type: "progress", progress });
  },
  warn: (message) => send({ type: "warning", message }),
};

function run({ job, request, scratch }: ToWorker): Promise<Jobs[JobName]["result"]> {
  if (job === "fit") return fit(request, reporter, scratch);
  return job === "score" ? score(request, reporter) : sample(request, reporter);
}

function failureOf(error: unknown): FromWorker {
  const message = expectedFailure(error);
  if (message !== null) return { type: "refused", message, kind: error instanceof UserError ? error.kind : undefined };
  return { type: "crashed", stack: (error instanceof Error && error.stack) || String(error) };
}

process.once("message", (message: ToWorker) => {
  // The parent is gone, so nobody else will clear up.
  process.on("disconnect", () => {
    rmSync(message.scratch, { recursive: true, force: true });
    process.exit(1);
  });
  void run(message)
    .then((result): FromWorker => ({ type: "done", result }), failureOf)
    .then((outcome) => send(outcome, () => process.exit(0)));
});
