import * as vscode from "vscode";
import { Cancelled, UserError } from "../common/errors";
import { worded, type Message } from "../common/remedies";
import { describeProgress, type Progress, type Reporter } from "../common/reporter";
import { runJobOn, type Engine } from "../jobs/process/client";
import type { EnginePool } from "../jobs/process/pool";
import type { BatchJobName, Jobs } from "../jobs/protocol";
import { SUMMARIES } from "../jobs/summaries";
import { installCuda } from "../model/devices/cuda";
import { GPU_UNUSED, type DeviceOptions } from "../model/devices/options";
import { forgetRefusals } from "../model/devices/verdicts";
import { asNotificationText } from "../common/escape";
import { offerOfInt8 } from "./int8-offer";
import { JobWarnings } from "./job-warnings";
import { buttonsFor, INSTALL_CUDA, type Messages } from "./messages";
import { deviceSettings } from "./settings";

const [TRY_AGAIN, USE_CPU] = ["Try Again", "Use the CPU"];
const STATE_KEY = "runningJob";

/** The editor's bar takes increments; each stage fills it anew. */
function drive(bar: vscode.Progress<{ message: string; increment: number }>): (progress: Progress) => void {
  let shown = 0;
  return (progress) => {
    const percent = progress.total ? (100 * (progress.done ?? 0)) / progress.total : 0;
    bar.report({ message: asNotificationText(describeProgress(progress)), increment: percent - shown });
    shown = percent;
  };
}

type Work<Result> = (reporter: Reporter, cancel: AbortSignal) => Promise<Result>;

/** A job as it was asked for. */
export type StartedJob = { [Name in BatchJobName]: { job: Name; request: Jobs[Name]["request"] } }[BatchJobName];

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
  private isDisposed = false;

  constructor(
    private readonly state: vscode.Memento,
    readonly engines: EnginePool,
    private readonly messages: Messages,
  ) {}

  /** For before the questions that lead up to a job, so that they are not answered in vain. */
  refuseIfBusy(): void {
    if (this.running) throw new UserError("Merci Lens is busy with another job. Wait for it, or cancel it.");
  }

  /** The job that was running when the window last closed. It is given only once. */
  takeInterrupted(): StartedJob | undefined {
    const started = this.state.get<StartedJob>(STATE_KEY);
    if (started) void this.state.update(STATE_KEY, undefined);
    return started;
  }

  /** A note of the job is kept while it runs, without the server's key. Only the closing of the window leaves it. */
  private async noting<Result>(job: BatchJobName, request: object, work: () => Promise<Result>): Promise<Result> {
    await this.state.update(STATE_KEY, { job, request: { ...request, serverKey: undefined } });
    try {
      return await work();
    } finally {
      if (!this.isDisposed) void this.state.update(STATE_KEY, undefined);
    }
  }

  async run<Name extends BatchJobName>(
    job: Name,
    request: Jobs[Name]["request"],
    watching: Watching = {},
  ): Promise<Jobs[Name]["result"]> {
    const { preview, progress, started } = watching;
    let [isRunning, switches] = [true, false];
    const offer = offerOfInt8(this.messages, () => {
      if (!isRunning) return this.messages.inform("That job has ended. For the next, set merciLens.precision to int8.");
      switches = true;
      this.running?.abort();
    });
    try {
      return await this.withProgress((reporter, cancel) =>
        this.noting(job, request, () =>
          this.engines.use(request as DeviceOptions, (engine) => {
            const toAll = (made: Progress): void =>
              [reporter.progress, progress, offer].forEach((tell) => tell?.(made));
            const asked = { ...request, timesInt8: job === "score" || job === "fit" };
            const result = runJobOn(engine, job, asked, { ...reporter, progress: toAll, preview }, cancel);
            started?.(engine);
            return result;
          }),
        ),
      ).finally(() => (isRunning = false));
    } catch (error) {
      if (switches && error instanceof Cancelled) return this.run(job, { ...request, precision: "int8" }, watching);
      if (error instanceof Cancelled) this.messages.inform(SUMMARIES[job].cancelled);
      if (!(error instanceof UserError && error.kind === GPU_UNUSED)) throw error;
      return this.run(job, { ...request, ...(await this.mendGpu(error.parts)) }, watching);
    }
  }

  /** Offers the fix for a GPU that a long job cannot use, and gives the options to start the job again with. */
  private async mendGpu(problem: Message): Promise<DeviceOptions> {
    const fix = [...buttonsFor(problem).keys()].filter((button) => button === INSTALL_CUDA);
    const choice = await this.messages.choose(problem, [...fix, TRY_AGAIN, USE_CPU]);
    if (choice === undefined) throw new Cancelled();
    if (choice === TRY_AGAIN) forgetRefusals();
    if (choice === INSTALL_CUDA) await this.installCuda();
    return choice === USE_CPU ? { device: "cpu" } : deviceSettings();
  }

  /** It may go on beside a job, since a job's warning is what offers it. */
  async installCuda(): Promise<void> {
    const done = await this.behindBar(new AbortController(), (reporter, cancel) =>
      installCuda(reporter, { ...deviceSettings(), cancel }),
    );
    const note = this.running
      ? " The job that is running stays on its current device. Cancel it and start it again to use CUDA."
      : "";
    // With no button, the editor would fold all but the first line away.
    const offer = this.messages.offer(worded([done, note], "editor"), "Check Devices");
    this.messages.attempt(offer.then((wanted) => wanted && vscode.commands.executeCommand("merciLens.checkDevices")));
  }

  async withProgress<Result>(work: Work<Result>): Promise<Result> {
    this.refuseIfBusy();
    try {
      return await this.behindBar((this.running = new AbortController()), work);
    } finally {
      this.running = undefined;
    }
  }

  private async behindBar<Result>(cancel: AbortController, work: Work<Result>): Promise<Result> {
    const warnings = new JobWarnings(this.messages);
    try {
      const options = { location: vscode.ProgressLocation.Notification, cancellable: true };
      return await vscode.window.withProgress(options, (bar, token) => {
        token.onCancellationRequested(() => cancel.abort());
        const progress = drive(bar);
        progress({ stage: "Starting" });
        return work({ progress, warn: warnings.add }, cancel.signal);
      });
    } finally {
      warnings.show();
    }
  }

  dispose(): void {
    this.isDisposed = true;
    this.running?.abort();
  }
}
