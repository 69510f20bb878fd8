import { once } from "node:events";
import { fstatSync, writeFileSync } from "node:fs";
import { worded, type Message } from "../common/remedies";
import { naming } from "../common/files";
import { asTerminalText } from "../common/escape";
import { describeProgress, type Progress, type Reporter } from "../common/reporter";

const LOG_INTERVAL_MS = 5000;
const CLEAR_LINE = "\r\x1b[K";

/** Progress and warnings go to stderr: one line that is redrawn on a terminal, and a line now and then in a log. */
export class Terminal implements Reporter {
  private last = { stage: "", time: 0 };

  progress(progress: Progress): void {
    const line = asTerminalText(describeProgress(progress));
    if (process.stderr.isTTY) {
      process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
    } else if (progress.stage !== this.last.stage || Date.now() - this.last.time >= LOG_INTERVAL_MS) {
      this.last = { stage: progress.stage, time: Date.now() };
      this.say(line);
    }
  }

  /** Takes the line of progress away, before results are printed. */
  clear(): void {
    if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
  }

  readonly warn = (message: Message): void => this.say(`warning: ${worded(message, "terminal")}`);

  say(message: string): void {
    process.stderr.write(`${process.stderr.isTTY ? CLEAR_LINE : ""}${asTerminalText(message)}\n`);
  }
}

export const STDOUT = "The standard output";

/** Waits for a slow reader, so that a large result does not pile up in memory. */
export function print(line: string): Promise<void> {
  return printSafe(`${asTerminalText(line)}\n`);
}

/** For whole lines that hold no control characters. */
export async function printSafe(text: string | Uint8Array): Promise<void> {
  try {
    // Node's own stream says nothing when a full disk takes only a part.
    if (fstatSync(process.stdout.fd).isFile()) writeFileSync(process.stdout.fd, text);
    else if (!process.stdout.write(text)) await once(process.stdout, "drain");
  } catch (error) {
    throw naming(STDOUT, error);
  }
}
