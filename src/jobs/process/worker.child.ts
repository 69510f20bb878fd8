/** The child process: it runs jobs until it is killed. Inference blocks the event loop, and a native crash cannot be caught. */
import { toFailure } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { audit } from "../audit";
import { difference } from "../difference";
import { fit } from "../fit";
import { grade } from "../grade";
import { match } from "../match";
import { merge } from "../merge";
import type { JobName, Jobs, Steering } from "../protocol";
import { rescore } from "../rescore";
import { sample } from "../sample";
import { score } from "../score";
import { seenBefore } from "../seen-before";
import type { FromWorker, ToWorker } from "./messages";

const PROGRESS_INTERVAL_MS = 100;

const JOBS: {
  [Name in JobName]: (
    request: Jobs[Name]["request"],
    reporter: Reporter,
    steering: Steering,
  ) => Promise<Jobs[Name]["result"]>;
} = { audit, difference, fit, grade, match, merge, rescore, sample, score, seenBefore };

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

function run<Name extends JobName>(
  job: Name,
  request: Jobs[Name]["request"],
  previews: boolean,
): Promise<Jobs[Name]["result"]> {
  const reporter = {
    ...plainReporter,
    ...(previews && { preview: (data: unknown) => send({ type: "preview", data }) }),
  };
  return JOBS[job](request, reporter, steering);
}

process.on("message", (message: ToWorker) => {
  if ("steering" in message) return void Object.assign(steering, message.steering);
  run(message.job, message.request, message.previews).then(
    (result) => send({ type: "done", result }),
    (error: unknown) => send({ type: "failed", failure: toFailure(error) }),
  );
});

process.on("disconnect", () => process.exit(1));
