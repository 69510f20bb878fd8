import * as vscode from "vscode";
import { describeProgress, type Progress } from "../common/reporter";
import type { Engine } from "../jobs/process/client";
import type { EnginePool } from "../jobs/process/pool";
import type { BatchJobName, JobName, Jobs } from "../jobs/protocol";
import { asNotificationText } from "../common/escape";
import type { Messages } from "./messages";

/** Asks one request at a time of the process that has the model loaded. If that dies, the next request starts another. */
export class ResidentEngine {
  /** Resolves when the requests so far have ended, however they did. */
  idle: Promise<unknown> = Promise.resolve();
  private working: Engine | undefined;

  constructor(
    private readonly engines: EnginePool,
    private readonly messages: Messages,
  ) {}

  ask<Name extends Exclude<JobName, BatchJobName>>(
    job: Name,
    request: Jobs[Name]["request"],
    location: vscode.ProgressLocation,
  ): Promise<Jobs[Name]["result"]> {
    const askOf = async (engine: Engine): Promise<Jobs[Name]["result"]> => {
      this.working = engine;
      try {
        return await vscode.window.withProgress({ location, cancellable: true }, (bar, cancel) => {
          cancel.onCancellationRequested(engine.stop);
          const progress = (step: Progress): void =>
            bar.report({ message: asNotificationText(describeProgress(step)) });
          return engine.ask(job, request, { progress, warn: (warning) => this.messages.warn([warning]) });
        });
      } finally {
        this.working = undefined;
      }
    };
    const asking = this.idle.then(() => this.engines.use(request, askOf));
    this.idle = asking.catch(() => {});
    return asking;
  }

  /** Cancels the request that is being answered. */
  stop(): void {
    void this.working?.stop();
  }
}
