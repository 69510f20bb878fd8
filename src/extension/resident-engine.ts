import * as vscode from "vscode";
import { describeProgress, type Progress } from "../common/reporter";
import { Engine } from "../jobs/process/client";
import type { BatchJobName, JobName, Jobs } from "../jobs/protocol";
import { asNotificationText } from "../views/escape";
import type { Messages } from "./messages";

/** A process that keeps its model loaded from one request to the next. If it dies, the next request starts another. */
export class ResidentEngine {
  /** Resolves when the requests so far have ended, however they did. */
  idle: Promise<unknown> = Promise.resolve();
  private engine: Engine | undefined;

  constructor(private readonly messages: Messages) {}

  ask<Name extends Exclude<JobName, BatchJobName>>(
    job: Name,
    request: Jobs[Name]["request"],
    location: vscode.ProgressLocation,
  ): Promise<Jobs[Name]["result"]> {
    const asking = this.idle.then(() => {
      const engine = (this.engine = this.engine?.alive ? this.engine : new Engine());
      return vscode.window.withProgress({ location, cancellable: true }, (bar, cancel) => {
        cancel.onCancellationRequested(engine.stop);
        const progress = (step: Progress): void => bar.report({ message: asNotificationText(describeProgress(step)) });
        return engine.ask(job, request, { progress, warn: (warning) => this.messages.warn([warning]) });
      });
    });
    this.idle = asking.catch(() => {});
    return asking;
  }

  stop(): void {
    void this.engine?.stop();
    this.engine = undefined;
  }
}
