import type { Failure } from "../../common/errors";
import type { Message } from "../../common/remedies";
import type { Progress } from "../../common/reporter";
import type { JobName, Jobs, Steering } from "../protocol";

/** The argument that starts a worker for one job after another. */
export const KEEPS_MODEL = "keeps-model";

export type ToWorker =
  | { [Name in JobName]: { job: Name; request: Jobs[Name]["request"]; previews: boolean } }[JobName]
  | { steering: Steering };

export type FromWorker =
  | { type: "progress"; progress: Progress }
  | { type: "preview"; data: unknown }
  | { type: "warning"; message: Message }
  | { type: "done"; result: Jobs[JobName]["result"] }
  | { type: "failed"; failure: Failure };
