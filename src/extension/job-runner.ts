import * as vscode from "vscode";
import { UserError } from "../common/errors";
import { describeProgress, type Progress } from "../common/reporter";
import { Cancelled, runJob } from "../engine/client";
import type { BatchJobName, Jobs } from "../engine/protocol";
import { SUMMARIES } from "../engine/summaries";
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

/** Runs one job at a time behind a progress bar that can be cancelled. Two would fight over cores and memory. */
export class JobRunner implements vscode.Disposable {
  private running: AbortController | undefined;

  constructor(private readonly messages: Messages) {}

  /** Resolves to a sentence that says what was done. */
  async run<Name extends BatchJobName>(job: Name, request: Jobs[Name]["request"]): Promise<string> {
    if (this.running) throw new UserError("Merci Lens is busy with another job. Wait for it, or cancel it.");
    const cancel = (this.running = new AbortController());
    const warnings: string[] = [];
    try {
      const options = { location: vscode.ProgressLocation.Notification, cancellable: true };
      const result = await vscode.window.withProgress(options, (bar, token) => {
        token.onCancellationRequested(() => cancel.abort());
        const progress = drive(bar);
        progress({ stage: "Starting" });
        return runJob(job, request, { progress, warn: (warning) => warnings.push(warning) }, cancel.signal);
      });
      return SUMMARIES[job].done(result);
    } catch (error) {
      if (error instanceof Cancelled) void this.messages.inform(SUMMARIES[job].cancelled);
      throw error;
    } finally {
      this.running = undefined;
      this.messages.warn(warnings);
    }
  }

  dispose(): void {
    this.running?.abort();
  }
}
