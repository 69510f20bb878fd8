import type { Command } from "commander";
import { Cancelled, runJob } from "../engine/client";
import type { BatchJobName, Jobs } from "../engine/protocol";
import { SUMMARIES } from "../engine/summaries";
import { print, type Terminal } from "./terminal";

const INTERRUPTED = 130;

/** Runs a job until it ends or is interrupted, and prints what `show` makes of its result. */
export async function runInTerminal<Name extends BatchJobName>(
  job: Name,
  request: Jobs[Name]["request"],
  terminal: Terminal,
  show: (result: Jobs[Name]["result"]) => string,
): Promise<void> {
  const cancel = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cancel.abort());
  const started = performance.now();
  try {
    const result = await runJob(job, request, terminal, cancel.signal);
    terminal.say(`${SUMMARIES[job].done(result)} in ${((performance.now() - started) / 1000).toFixed(1)} s.`);
    await print(show(result));
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    terminal.say(SUMMARIES[job].cancelled);
    process.exitCode = INTERRUPTED;
  }
}

export function writing(command: Command, placeholder: string, what: string): Command {
  return command.requiredOption(`--out <${placeholder}>`, what).option("--force", "replace the output if it exists");
}
