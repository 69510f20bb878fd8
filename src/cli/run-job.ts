import type { Command } from "commander";
import { Cancelled } from "../common/errors";
import { runJob } from "../jobs/process/client";
import type { BatchJobName, Jobs } from "../jobs/protocol";
import { SUMMARIES } from "../jobs/summaries";
import { print, type Terminal } from "./terminal";

const INTERRUPTED = 130;
const SIGNALS = ["SIGINT", "SIGTERM"];

/** Runs a job until it ends. Null if it is interrupted. */
export async function finishInTerminal<Name extends BatchJobName>(
  job: Name,
  request: Jobs[Name]["request"],
  terminal: Terminal,
): Promise<Jobs[Name]["result"] | null> {
  const cancel = new AbortController();
  const abort = (): void => cancel.abort();
  for (const signal of SIGNALS) process.once(signal, abort);
  const started = performance.now();
  try {
    const result = await runJob(job, request, terminal, cancel.signal);
    terminal.say(`${SUMMARIES[job].done(result)} in ${((performance.now() - started) / 1000).toFixed(1)} s.`);
    return result;
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    terminal.say(SUMMARIES[job].cancelled);
    process.exitCode = INTERRUPTED;
    return null;
  } finally {
    for (const signal of SIGNALS) process.off(signal, abort);
  }
}

/** The same, and prints what `show` makes of the result. */
export async function runInTerminal<Name extends BatchJobName>(
  job: Name,
  request: Jobs[Name]["request"],
  terminal: Terminal,
  show: (result: Jobs[Name]["result"]) => string,
): Promise<void> {
  const result = await finishInTerminal(job, request, terminal);
  if (result) await print(show(result));
}

export function writing(command: Command, placeholder: string, what: string): Command {
  return command.requiredOption(`--out <${placeholder}>`, what).option("--force", "replace the output if it exists");
}
