/** Asks for a device's check, and remembers what it found. This file loads no runtime. */
import { fork } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { version } from "../../../package.json";
import { fingerprint } from "../../common/digest";
import { Cancelled, messageOf } from "../../common/errors";
import type { Message } from "../../common/remedies";
import { cacheFolder, isFolder, writeAtomically } from "../../common/files";
import type { Progress, Reporter } from "../../common/reporter";
import { compact, excerpt } from "../../common/text";
import { runtimeVersion } from "./availability";
import { environmentFor, findLibraries, whyCudaDoesNotStart } from "./cuda-libraries";
import { knownGpus } from "./nvidia";
import type { DeviceOptions, Placement } from "./options";

const SILENCE_LIMIT_MS = 15 * 60_000;
const LOG_LIMIT = 20_000;
const STDERR_TAIL = 300;
/** They choose among a machine's GPUs and drivers. */
const DEVICE_VARIABLES = ["CUDA_VISIBLE_DEVICES", "VK_ICD_FILENAMES", "VK_DRIVER_FILES"];
/** A device that was slow or wrong may only have been busy with training. */
const REFUSAL_LASTS_MS = 24 * 3600_000;

const verdictSchema = z.discriminatedUnion("outcome", [
  // `error` is a typical token's in one layer, and `speedup` is over the CPU, whose `seconds` are for a token and a layer.
  z.object({ outcome: z.literal("passed"), error: z.number(), speedup: z.number(), seconds: z.number() }),
  z.object({ outcome: z.literal("slow"), speedup: z.number() }),
  z.object({ outcome: z.enum(["wrong", "failed"]), reason: z.string() }),
]);
/** An unavailable device cannot start, whatever the model and the precision. That verdict is never stored. */
export type Verdict = z.infer<typeof verdictSchema> | { outcome: "unavailable"; reason: Message };

export interface CheckRequest {
  /** A checkpoint's folder; null for a small random model. */
  source: string | null;
  placement: Placement;
  stopIfSlower: boolean;
  /** Also read a short text with all of the checkpoint's layers, as a job does once it has loaded them. */
  wholeModel?: boolean;
}

export type FromCheck = { progress: Progress } | { verdict: Verdict };

/** In a process of its own, since a driver's crash cannot be caught. */
export function runCheck(
  request: CheckRequest,
  reporter: Reporter,
  options: DeviceOptions = {},
  cancel?: AbortSignal,
): Promise<Verdict> {
  if (cancel?.aborted) return Promise.reject(new Cancelled());
  const child = fork(join(__dirname, "device-check.js"), [JSON.stringify(request)], {
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    env: environmentFor({ ...options, device: request.placement.device }),
  });
  let verdict: Verdict | undefined;
  let stderr = "";
  const finish = (found: Verdict): void => {
    verdict ??= found;
    child.kill("SIGKILL");
  };
  const watchdog = setTimeout(() => finish({ outcome: "failed", reason: "it stopped answering" }), SILENCE_LIMIT_MS);
  child.stderr?.on("data", (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-LOG_LIMIT)));
  const stop = (): unknown => child.kill("SIGKILL");
  cancel?.addEventListener("abort", stop);
  child.on("message", (message: FromCheck) => {
    watchdog.refresh();
    if ("verdict" in message) finish(message.verdict);
    else reporter.progress(message.progress);
  });
  return new Promise<Verdict>((resolve, reject) => {
    child.on("error", (error) => resolve({ outcome: "failed", reason: messageOf(error) }));
    child.on("close", (code, signal) => {
      if (cancel?.aborted) return reject(new Cancelled());
      const crash = `its check crashed (${signal ?? `exit code ${code}`}) ${stderr.slice(-STDERR_TAIL)}`;
      const found = verdict ?? { outcome: "failed", reason: excerpt(crash, 2 * STDERR_TAIL) };
      const isCuda = request.placement.device === "cuda";
      const reason = isCuda && found.outcome === "failed" && whyCudaDoesNotStart(found.reason, stderr);
      resolve(reason ? { outcome: "unavailable", reason } : found);
    });
  }).finally(() => {
    clearTimeout(watchdog);
    cancel?.removeEventListener("abort", stop);
  });
}

export function verdictFolder(): string {
  return cacheFolder("devices");
}

/** The hosts of a cluster share a verdict on CUDA if their GPUs, drivers and libraries are alike. */
function machineOf({ device }: Placement, options: DeviceOptions): unknown[] {
  const gpus = [...new Set(knownGpus().map(({ name, driver }) => `${name} ${driver}`))];
  const host = [hostname(), options.gpu, ...DEVICE_VARIABLES.map((name) => process.env[name])];
  if (device !== "cuda") return [gpus, host];
  const libraries = Object.values(findLibraries(options)).map((path) => path && statSync(path).size);
  return [gpus, libraries, gpus.length === 1 ? null : host];
}

/**
 * What is remembered of one device. A pass holds for every model of that shape. A wrong result may be due to the
 * weights, so it holds for that checkpoint alone.
 */
export class Memo {
  private readonly paths: Record<"checkpoint" | "shape", string>;

  constructor(model: Record<"checkpoint" | "shape", string>, placement: Placement, options: DeviceOptions) {
    const machine = JSON.stringify([version, runtimeVersion(), machineOf(placement, options)]);
    const pathOf = (key: string): string =>
      join(verdictFolder(), `${placement.device}-${placement.precision}-${fingerprint(key, machine)}.json`);
    this.paths = { checkpoint: pathOf(model.checkpoint), shape: pathOf(model.shape) };
  }

  read(): Verdict | null {
    return readVerdict(this.paths.checkpoint) ?? readVerdict(this.paths.shape);
  }

  /** A failure to run is not kept, since the GPU may only have been full. */
  async write(verdict: Verdict, reporter: Reporter): Promise<void> {
    try {
      for (const path of Object.values(this.paths)) rmSync(path, { force: true });
      if (verdict.outcome === "failed" || verdict.outcome === "unavailable") return;
      mkdirSync(verdictFolder(), { recursive: true });
      await writeAtomically(this.paths[verdict.outcome === "wrong" ? "checkpoint" : "shape"], JSON.stringify(verdict));
    } catch (error) {
      reporter.warn(`The device's check cannot be remembered, and will be repeated (${messageOf(error)}).`);
    }
  }
}

const isGood = (verdict: Verdict | null): boolean => verdict?.outcome === "passed" && verdict.speedup >= 1;

/** So that the next job checks again each device that was found wrong or slow. */
export function forgetRefusals(): void {
  const names = isFolder(verdictFolder()) ? readdirSync(verdictFolder()) : [];
  for (const path of names.filter((name) => name.endsWith(".json")).map((name) => join(verdictFolder(), name))) {
    if (!isGood(readVerdict(path))) rmSync(path, { force: true });
  }
}

function readVerdict(path: string): Verdict | null {
  try {
    const verdict = verdictSchema.parse(JSON.parse(readFileSync(path, "utf8")));
    return isGood(verdict) || Date.now() - statSync(path).mtimeMs < REFUSAL_LASTS_MS ? verdict : null;
  } catch {
    return null;
  }
}

export function asPercent(share: number): string {
  return `${compact(Number((100 * share).toPrecision(2)))}%`;
}

export function describeVerdict(verdict: Verdict, reference = "the CPU"): Message {
  if ("reason" in verdict) return verdict.reason;
  const speed = `${verdict.speedup.toPrecision(2)} times ${reference}'s speed`;
  return verdict.outcome === "slow"
    ? `it runs at ${speed}`
    : `a layer's output is typically within ${verdict.error.toExponential(0)} of ${reference}'s, at ${speed}`;
}
