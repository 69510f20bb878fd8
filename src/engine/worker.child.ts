/** The child process: it runs jobs until it is killed. Inference blocks the event loop, and a native crash cannot be caught. */
import { expectedFailure, UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import { fit } from "./fit";
import type { FromWorker, JobName, Jobs, Steering, ToWorker } from "./protocol";
import { rescore } from "./rescore";
import { sample } from "./sample";
import { score } from "./score";

const PROGRESS_INTERVAL_MS = 100;

const steering: Steering = {};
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

function run({ job, request, previews }: Extract<ToWorker, { job: JobName }>): Promise<Jobs[JobName]["result"]> {
  const reporter = {
    ...plainReporter,
    ...(previews && { preview: (data: unknown) => send({ type: "preview", data }) }),
  };
  if (job === "rescore") return rescore(request, reporter);
  if (job === "fit") return fit(request, reporter);
  return job === "score" ? score(request, reporter, steering) : sample(request, reporter);
}

function failureOf(error: unknown): FromWorker {
  const message = expectedFailure(error);
  const { kind, choices } = error instanceof UserError ? error : new UserError("");
  if (message !== null) return { type: "refused", message, kind, choices };
  return { type: "crashed", stack: (error instanceof Error && error.stack) || String(error) };
}

process.on("message", (message: ToWorker) => {
  if ("steering" in message) return void Object.assign(steering, message.steering);
  run(message).then(
    (result) => send({ type: "done", result }),
    (error: unknown) => send(failureOf(error)),
  );
});

process.on("disconnect", () => process.exit(1));
