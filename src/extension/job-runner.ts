import * as vscode from "vscode";
import { Cancelled, UserError } from "../common/errors";
import { describeProgress, type Progress, type Reporter } from "../common/reporter";
import { Engine, runJob } from "../jobs/process/client";
import type { BatchJobName, Jobs } from "../jobs/protocol";
import { SUMMARIES } from "../jobs/summaries";
import { asNotificationText } from "../views/escape";
import type { Messages } from "./messages";

/** The editor's bar takes increments; each stage fills it anew. */
function drive(bar: vscode.Progress<{ message: string; increment: number }>): (progress: Progress) => void {
  let shown = 0;
  return (progress) => {
    const percent = progress.total ? (100 * (progress.done ?? 0)) / progress.total : 0;
    bar.report({ message: asNotificationText(describeProgress(progress)), increment: percent - shown });
    shown = percent;
  };
}

export interface Watching {
  /** Is given what the job previews. */
  preview?: Reporter["preview"];
  /** Is given the job's progress, as the bar is. */
  progress?: Reporter["progress"];
  /** Is given the job's process as it starts, to steer it. */
  started?: (engine: Engine) => void;
}

/** Runs one job at a time behind a progress bar that can be cancelled. Two would fight over cores and memory. */
export class JobRunner implements vscode.Disposable {
  private running: AbortController | undefined;

  constructor(private readonly messages: Messages) {}

  /** For before the questions that lead up to a job, so that they are not answered in vain. */
  refuseIfBusy(): void {
    if (this.running) throw new UserError("Merci Lens is busy with another job. Wait for it, or cancel it.");
  }

  async run<Name extends BatchJobName>(
    job: Name,
    request: Jobs[Name]["request"],
    { preview, progress, started }: Watching = {},
  ): Promise<Jobs[Name]["result"]> {
    try {
      return await this.withProgress((reporter, cancel) => {
        const engine = new Engine();
        started?.(engine);
        const toBoth = (made: Progress): void => [reporter.progress, progress].forEach((tell) => tell?.(made));
        return runJob(job, request, { ...reporter, progress: toBoth, preview }, cancel, engine);
      });
    } catch (error) {
      if (error instanceof Cancelled) this.messages.inform(SUMMARIES[job].cancelled);
      throw error;
    }
  }

  async withProgress<Result>(work: (reporter: Reporter, cancel: AbortSignal) => Promise<Result>): Promise<Result> {
    this.refuseIfBusy();
    const cancel = (this.running = new AbortController());
    const warnings: string[] = [];
    try {
      const options = { location: vscode.ProgressLocation.Notification, cancellable: true };
      return await vscode.window.withProgress(options, (bar, token) => {
        token.onCancellationRequested(() => cancel.abort());
        const progress = drive(bar);
        progress({ stage: "Starting" });
        return work({ progress, warn: (warning) => warnings.push(warning) }, cancel.signal);
      });
    } finally {
      this.running = undefined;
      this.messages.warn(warnings);
    }
  }

  dispose(): void {
    this.running?.abort();
  }
}
