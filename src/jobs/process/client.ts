import { fork, type ChildProcess } from "node:child_process";
import { dirname, join } from "node:path";
import { Cancelled, fromFailure, UserError } from "../../common/errors";
import { sweepLocks } from "../../common/lock";
import type { Reporter } from "../../common/reporter";
import { sweepTemporaries } from "../../common/temporary";
import { environmentFor } from "../../model/devices/cuda-libraries";
import type { DeviceOptions } from "../../model/devices/options";
import type { JobName, Jobs, Steering } from "../protocol";
import { KEEPS_MODEL, type FromWorker } from "./messages";

const STDERR_TAIL = 600;

function deathOf(code: number | null, signal: string | null, stderr: string): UserError {
  const cause =
    signal === "SIGKILL"
      ? "was killed, most likely for lack of memory: a model takes 4 bytes a parameter. Try a smaller one"
      : `ended unexpectedly (${signal ?? `exit code ${code}`}). Try again`;
  return new UserError(`The model's process ${cause}.${stderr.trim() && ` Its last output: ${stderr.trim()}`}`);
}

/** Owns one child process, which takes one job at a time. Jobs write so that it can be killed at any moment. */
export class Engine {
  private readonly child: ChildProcess;
  /** Resolves to why the process ended. */
  private readonly ended: Promise<Error>;
  private stopped = false;
  alive = true;

  constructor(options: DeviceOptions, { keepsModel = false } = {}) {
    // The bundles of the command line, the extension and the worker lie side by side.
    this.child = fork(join(__dirname, "worker.js"), keepsModel ? [KEEPS_MODEL] : [], {
      execArgv: [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      env: environmentFor(options),
    });
    let stderr = "";
    this.child.stderr?.on("data", (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-STDERR_TAIL)));
    this.ended = new Promise<Error>((resolve) => {
      this.child.on("error", resolve);
      this.child.on("close", (code, signal) => resolve(this.stopped ? new Cancelled() : deathOf(code, signal, stderr)));
    }).finally(() => (this.alive = false));
  }

  ask<Name extends JobName>(
    job: Name,
    request: Jobs[Name]["request"],
    reporter: Reporter,
  ): Promise<Jobs[Name]["result"]> {
    return new Promise((resolve, reject) => {
      this.child.removeAllListeners("message").on("message", (message: FromWorker) => {
        if (message.type === "progress") reporter.progress(message.progress);
        else if (message.type === "preview") reporter.preview?.(message.data);
        else if (message.type === "warning") reporter.warn(message.message);
        else if (message.type === "done") resolve(message.result);
        else reject(fromFailure(message.failure));
      });
      void this.ended.then(reject);
      // If the child is dead already, its end says why.
      this.child.send({ job, request, previews: reporter.preview !== undefined }, () => {});
    });
  }

  steer(steering: Steering): void {
    this.child.send({ steering }, () => {});
  }

  readonly stop = async (): Promise<void> => {
    [this.stopped, this.alive] = [true, false];
    this.child.kill("SIGKILL");
    await this.ended;
  };
}

/** A job that fails or is cancelled ends the process, which is the one sure way to get back all that it held. */
export async function runJobOn<Name extends JobName>(
  engine: Engine,
  job: Name,
  request: Jobs[Name]["request"],
  reporter: Reporter,
  cancel: AbortSignal,
): Promise<Jobs[Name]["result"]> {
  const stop = (): void => void engine.stop();
  cancel.addEventListener("abort", stop);
  if (cancel.aborted) stop();
  try {
    return await engine.ask(job, request, reporter);
  } catch (error) {
    await engine.stop();
    // A process that was killed could not let go of its output.
    if ("out" in request) {
      sweepLocks(request.out);
      // A comparison's output is a folder.
      [dirname(request.out), request.out].forEach(sweepTemporaries);
    }
    throw error;
  } finally {
    cancel.removeEventListener("abort", stop);
  }
}

/** Runs a job in a process of its own, which gives all its memory back when it ends. */
export function runJob<Name extends JobName>(
  job: Name,
  request: Jobs[Name]["request"],
  reporter: Reporter,
  cancel: AbortSignal,
): Promise<Jobs[Name]["result"]> {
  const engine = new Engine(request as DeviceOptions);
  return runJobOn(engine, job, request, reporter, cancel).finally(engine.stop);
}
