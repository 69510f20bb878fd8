import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import type { FromWorker, JobName, Jobs } from "./protocol";

const STDERR_TAIL = 600;

export class Cancelled extends Error {}

function deathOf(code: number | null, signal: string | null, stderr: string): UserError {
  const cause =
    signal === "SIGKILL"
      ? "was killed, most likely for lack of memory: a model takes 4 bytes a parameter. Try a smaller one"
      : `ended unexpectedly (${signal ?? `exit code ${code}`}). Try again`;
  return new UserError(`The model's process ${cause}.${stderr.trim() && ` Its last output: ${stderr.trim()}`}`);
}

/**
 * Runs a job in a child process of its own, which gives all its memory back when it ends. Cancelling kills the
 * process: jobs write so that this is safe at any moment.
 */
export async function runJob<Name extends JobName>(
  job: Name,
  request: Jobs[Name]["request"],
  reporter: Reporter,
  cancel: AbortSignal,
): Promise<Jobs[Name]["result"]> {
  const scratch = await mkdtemp(join(tmpdir(), "merci-lens-"));
  // The bundles of the command line, the extension and the worker lie side by side.
  const child = fork(join(__dirname, "worker.js"), {
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    env: { ...process.env, ELECTRON_RUN_AS_NODE: "1", ORT_DISABLE_TELEMETRY: "1" },
  });
  const kill = (): void => void child.kill("SIGKILL");
  let stderr = "";
  let outcome: FromWorker | undefined;
  try {
    cancel.addEventListener("abort", kill);
    if (cancel.aborted) kill();
    child.stderr!.on("data", (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-STDERR_TAIL)));
    child.on("message", (message: FromWorker) => {
      if (message.type === "progress") reporter.progress(message.progress);
      else if (message.type === "warning") reporter.warn(message.message);
      else outcome = message;
    });
    // If the child is dead already, its exit says why.
    child.send({ job, request, scratch }, () => {});
    const [code, signal] = (await once(child, "close")) as [number | null, string | null];
    if (outcome?.type === "done") return outcome.result;
    if (cancel.aborted) throw new Cancelled();
    if (outcome?.type === "refused") throw new UserError(outcome.message, outcome.kind);
    throw outcome?.type === "crashed" ? new Error(outcome.stack) : deathOf(code, signal, stderr);
  } finally {
    cancel.removeEventListener("abort", kill);
    await rm(scratch, { recursive: true, force: true });
  }
}
