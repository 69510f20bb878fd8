/** The child process: it runs jobs until it is killed. Inference blocks the event loop, and a native crash cannot be caught. */
import { toFailure } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { keepModels } from "../../model/forward/kept-model";
import { audit } from "../audit";
import { checkCheckpoint } from "../check-checkpoint";
import { difference } from "../difference";
import { farm } from "../farming";
import { fit } from "../fit";
import { grade } from "../grade";
import { scoreTogether } from "../score-together";
import { merge } from "../merge";
import type { JobName, Jobs, Steering } from "../protocol";
import { closeRescoring, rescore } from "../rescore";
import { sample } from "../sample";
import { score } from "../score";
import { closeSeenBefore, seenBefore } from "../seen-before";
import { KEEPS_MODEL, type FromWorker, type ToWorker } from "./messages";

const PROGRESS_INTERVAL_MS = 100;

const JOBS: {
  [Name in JobName]: (
    request: Jobs[Name]["request"],
    reporter: Reporter,
    steering: Steering,
  ) => Promise<Jobs[Name]["result"]>;
} = { audit, checkCheckpoint, difference, farm, fit, grade, scoreTogether, merge, rescore, sample, score, seenBefore };

let steering: Steering = {};
/** Where the model that was loaded last runs. */
let place: string | undefined;
let lastProgress = { stage: "", time: 0 };

function send(message: FromWorker): void {
  process.send!(message, () => {});
}

const plainReporter: Reporter = {
  progress(progress) {
    place = progress.place ?? place;
    if (progress.stage === lastProgress.stage && Date.now() - lastProgress.time < PROGRESS_INTERVAL_MS) return;
    lastProgress = { stage: progress.stage, time: Date.now() };
    send({ type: "progress", progress: { ...progress, ...("tokens" in progress && { place }) } });
  },
  warn: (message) => send({ type: "warning", message }),
};

async function run<Name extends JobName>(
  job: Name,
  request: Jobs[Name]["request"],
  previews: boolean,
): Promise<Jobs[Name]["result"]> {
  const reporter = {
    ...plainReporter,
    ...(previews && { preview: (data: unknown) => send({ type: "preview", data }) }),
  };
  [steering, lastProgress] = [{}, { stage: "", time: 0 }];
  // They may hold another model than this job's, and would keep it from making room.
  if (!["rescore", "seenBefore", "checkCheckpoint"].includes(job))
    await Promise.all([closeRescoring(), closeSeenBefore()]);
  return JOBS[job](request, reporter, steering);
}

if (process.argv.includes(KEEPS_MODEL)) keepModels();

process.on("message", (message: ToWorker) => {
  if ("steering" in message) return void Object.assign(steering, message.steering);
  run(message.job, message.request, message.previews).then(
    (result) => send({ type: "done", result }),
    (error: unknown) => send({ type: "failed", failure: toFailure(error) }),
  );
});

process.on("disconnect", () => process.exit(1));
