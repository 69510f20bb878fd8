/** Asks for a device's check, and remembers what it found. This file loads no runtime. */
import { fork } from "node:child_process";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import { version } from "../../../package.json";
import { fingerprint } from "../../common/digest";
import { messageOf } from "../../common/errors";
import { cacheFolder, writeAtomically } from "../../common/files";
import type { Progress, Reporter } from "../../common/reporter";
import { excerpt } from "../../common/text";
import { runtimeVersion } from "./availability";
import type { Placement } from "./options";

const SILENCE_LIMIT_MS = 15 * 60_000;
const STDERR_TAIL = 300;
/** They choose among a machine's GPUs and drivers. */
const DEVICE_VARIABLES = ["CUDA_VISIBLE_DEVICES", "VK_ICD_FILENAMES", "VK_DRIVER_FILES"];

const verdictSchema = z.discriminatedUnion("outcome", [
  // `speedup` is over the CPU, and `state` is the CPU's, for a quick check at each load.
  z.object({ outcome: z.literal("passed"), error: z.number(), speedup: z.number(), state: z.array(z.number()) }),
  z.object({ outcome: z.literal("slow"), speedup: z.number() }),
  z.object({ outcome: z.enum(["wrong", "failed"]), reason: z.string() }),
]);
export type Verdict = z.infer<typeof verdictSchema>;

export interface CheckRequest {
  /** A checkpoint's folder; null for a small random model. */
  source: string | null;
  placement: Placement;
  stopIfSlower: boolean;
}

export type FromCheck = { progress: Progress } | { verdict: Verdict };

/** In a process of its own, since a driver's crash cannot be caught. */
export function runCheck(request: CheckRequest, reporter: Reporter): Promise<Verdict> {
  const child = fork(join(__dirname, "device-check.js"), [JSON.stringify(request)], {
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" },
  });
  let verdict: Verdict | undefined;
  let stderr = "";
  const finish = (found: Verdict): void => {
    verdict ??= found;
    child.kill("SIGKILL");
  };
  const watchdog = setTimeout(() => finish({ outcome: "failed", reason: "it stopped answering" }), SILENCE_LIMIT_MS);
  child.stderr?.on("data", (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-STDERR_TAIL)));
  child.on("message", (message: FromCheck) => {
    watchdog.refresh();
    if ("verdict" in message) finish(message.verdict);
    else reporter.progress(message.progress);
  });
  return new Promise<Verdict>((resolve) => {
    child.on("error", (error) => resolve({ outcome: "failed", reason: messageOf(error) }));
    child.on("close", (code, signal) => {
      const reason = excerpt(`its check crashed (${signal ?? `exit code ${code}`}) ${stderr}`, 2 * STDERR_TAIL);
      resolve(verdict ?? { outcome: "failed", reason });
    });
  }).finally(() => clearTimeout(watchdog));
}

export function verdictFolder(): string {
  return cacheFolder("devices");
}

/** What is remembered of one model on one device of this machine. */
export class Memo {
  private readonly path: string;

  constructor(modelFingerprint: string, { device, precision }: Placement) {
    const machine = [hostname(), version, runtimeVersion(), ...DEVICE_VARIABLES.map((name) => process.env[name] ?? "")];
    this.path = join(verdictFolder(), `${device}-${precision}-${fingerprint(modelFingerprint, ...machine)}.json`);
  }

  read(): Verdict | null {
    try {
      return verdictSchema.parse(JSON.parse(readFileSync(this.path, "utf8")));
    } catch {
      return null;
    }
  }

  /** A failure to run is not kept: the GPU may only have been full. */
  async write(verdict: Verdict, reporter: Reporter): Promise<void> {
    try {
      if (verdict.outcome === "failed") return rmSync(this.path, { force: true });
      mkdirSync(dirname(this.path), { recursive: true });
      await writeAtomically(this.path, JSON.stringify(verdict));
    } catch (error) {
      reporter.warn(`The device's check cannot be remembered, and will be repeated (${messageOf(error)}).`);
    }
  }
}

export function describeVerdict(verdict: Verdict): string {
  if ("reason" in verdict) return verdict.reason;
  const speed = `${verdict.speedup.toPrecision(2)} times the CPU's speed`;
  return verdict.outcome === "slow"
    ? `it runs at ${speed}`
    : `within ${verdict.error.toExponential(0)} of the CPU, at ${speed}`;
}
