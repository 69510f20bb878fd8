/** The child process: it runs jobs until it is killed. Inference blocks the event loop, and a native crash cannot be caught. */
import { rmSync } from "node:fs";
import { expectedFailure, UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import { fit } from "./fit";
import type { FromWorker, JobName, Jobs, ToWorker } from "./protocol";
import { rescore } from "./rescore";
import { sample } from "./sample";
import { score } from "./score";

const PROGRESS_INTERVAL_MS = 100;

const scratch = process.argv[2]!;
let lastProgress = { stage: "", time: 0 };

function send(message: FromWorker): void {
  process.send!(message, () => {});
}

const plainReporter: Reporter = {
  progress(progress) {
    if (progress.stage === lastProgress.stage && Date.now() - lastProgress.time < PROGRESS_INTERVAL_MS) return;
    lastProgress = { stage: progress.stage, time: Date.now() };
    send({ type: "progress", progress });
  },
  warn: (message) => send({ type: "warning", message }),
};

function run({ job, request, previews }: ToWorker): Promise<Jobs[JobName]["result"]> {
  const reporter = {
    ...plainReporter,
    ...(previews && { preview: (data: unknown) => send({ type: "preview", data }) }),
  };
  if (job === "rescore") return rescore(request, reporter);
  if (job === "fit") return fit(request, reporter, scratch);
  return job === "score" ? score(request, reporter) : sample(request, reporter);
}

function failureOf(error: unknown): FromWorker {
  const message = expectedFailure(error);
  if (message !== null) return { type: "refused", message, kind: error instanceof UserError ? error.kind : undefined };
  return { type: "crashed", stack: (error instanceof Error && error.stack) || String(error) };
}

process.on("message", (message: ToWorker) => {
  run(message).then(
    (result) => send({ type: "done", result }),
    (error: unknown) => send(failureOf(error)),
  );
});

// The parent is gone, so nobody else will clear up.
process.on("disconnect", () => {
  rmSync(scratch, { recursive: true, force: true });
  process.exit(1);
});
