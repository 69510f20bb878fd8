/** What can run models here. The checks run in child processes, so the caller loads no runtime. */
import { availableParallelism, cpus } from "node:os";
import { dirname } from "node:path";
import { group } from "d3-array";
import { joined, remedy, type Message } from "../../common/remedies";
import type { Reporter } from "../../common/reporter";
import { compact, counted } from "../../common/text";
import { spareGigabytes, totalGigabytes } from "../forward/memory";
import { checkWeights } from "../forward/runner";
import { ACCELERATORS, isCudaInstalled, obstacleTo, runtimeVersion } from "./availability";
import { candidatesFor } from "./choose";
import { obstacleToBytes, shapeKey } from "./check";
import { findLibraries } from "./cuda-libraries";
import { listGpus, refuseUnknownGpu, type Gpu } from "./nvidia";
import {
  IN_BYTES,
  ON_CPU,
  referenceFor,
  type Device,
  type DeviceOptions,
  type Placement,
  type Precision,
} from "./options";
import { describeVerdict, Memo, runCheck, verdictFolder, type Verdict } from "./verdicts";

export interface Finding<Detail> {
  device: Device;
  /** Null when the device was not tried. */
  precision: Precision | null;
  outcome: Verdict["outcome"];
  detail: Detail;
}

/** `doctor --json` prints this, with each detail worded. */
export interface Diagnosis<Detail = string> {
  platform: string;
  runtime: string;
  cpu: string;
  memory_gb: { total: number; for_weights: number };
  /** NVIDIA's only. */
  gpus: Gpu[];
  /** Where each library that CUDA needs was found. Empty until the provider is installed. */
  cuda_libraries: Record<string, string | null>;
  /** Null for the small random model. */
  model: string | null;
  devices: Finding<Detail>[];
  /** What `auto` would choose for that model. */
  auto: Placement;
  verdicts: string;
}

/** With a checkpoint, the new verdicts replace those that were remembered for it. */
export async function diagnose(
  reporter: Reporter,
  model?: string,
  options: Pick<DeviceOptions, "gpu" | "cudaLibraries"> = {},
  cancel?: AbortSignal,
): Promise<Diagnosis<Message>> {
  refuseUnknownGpu(options.gpu);
  const libraries = findLibraries(options);
  // Late, because it loads the tokenizer's native library.
  const checkpoint = model ? await (await import("../checkpoint")).openCheckpoint(model, reporter) : null;
  if (checkpoint) checkWeights(checkpoint);
  const check = async (placement: Placement): Promise<Verdict> => {
    const request = { source: checkpoint?.folder ?? null, placement, stopIfSlower: false, wholeModel: true };
    const verdict = await runCheck(request, reporter, options, cancel);
    const keys = checkpoint && { checkpoint: checkpoint.identity.fingerprint, shape: shapeKey(checkpoint, placement) };
    if (keys) await new Memo(keys, placement, options).write(verdict, reporter);
    return verdict;
  };
  const cpu = await runCheck({ source: null, placement: ON_CPU, stopIfSlower: false }, reporter, options, cancel);
  const detail = cpu.outcome === "passed" ? "the other devices are compared with it" : describeVerdict(cpu);
  const devices: Finding<Message>[] = [{ ...ON_CPU, outcome: cpu.outcome, detail }];
  if (checkpoint) {
    const reason = obstacleToBytes(checkpoint);
    const verdict: Verdict = reason ? { outcome: "unavailable", reason } : await check(IN_BYTES);
    devices.push({ ...IN_BYTES, outcome: verdict.outcome, detail: describeVerdict(verdict, referenceFor(IN_BYTES)) });
  }
  let auto: Placement | undefined;
  for (const device of ACCELERATORS) {
    const obstacle = obstacleTo(device);
    for (const precision of ["fp16", "fp32"] as const) {
      const verdict: Verdict = obstacle
        ? { outcome: "unavailable", reason: obstacle }
        : await check({ device, precision });
      const { outcome } = verdict;
      devices.push({
        device,
        precision: outcome === "unavailable" ? null : precision,
        outcome,
        detail: describeVerdict(verdict),
      });
      if (outcome === "unavailable") break;
      const isTried = candidatesFor({ ...options, device: "auto" }).includes(device);
      if (verdict.outcome === "passed" && verdict.speedup >= 1 && isTried) auto ??= { device, precision };
    }
  }
  return {
    platform: `${process.platform}-${process.arch}`,
    runtime: `onnxruntime ${runtimeVersion()}`,
    cpu: `${cpus()[0]?.model.trim() ?? "unknown"}, ${counted(availableParallelism(), "thread")}`,
    memory_gb: { total: totalGigabytes(), for_weights: spareGigabytes() },
    gpus: listGpus(),
    cuda_libraries: isCudaInstalled() ? libraries : {},
    model: checkpoint?.identity.name ?? null,
    devices,
    auto: auto ?? ON_CPU,
    verdicts: verdictFolder(),
  };
}

export function describeDiagnosis({
  platform,
  runtime,
  cpu,
  memory_gb: memory,
  gpus,
  cuda_libraries: libraries,
  model,
  devices,
  auto,
  verdicts,
}: Diagnosis<Message>): Message {
  const lines = [
    `${platform}, ${runtime}, ${cpu}`,
    `Memory: ${compact(memory.total)} GB. Weights above ${compact(memory.for_weights)} GB would now be run layer by layer.`,
    ...gpus.map(
      ({ index, name, driver, memory_gb: size }) =>
        `GPU ${index}: ${name}, driver ${driver}${size ? `, ${compact(size.free)} of ${compact(size.total)} GB free` : ""}`,
    ),
    ...[...group(Object.keys(libraries), (name) => libraries[name] && dirname(libraries[name]))].map(
      ([folder, names]) => `${folder ? `Found in ${folder}` : "Not found in the usual places"}: ${names.join(", ")}`,
    ),
    ["Checked with ", model ?? ["a small random model, which says little of speed. ", remedy("checkOwnModel")], "."],
    "",
    ...devices.map(({ device, precision, outcome, detail }) => [
      `${device.padEnd(8)}${(precision ?? "").padEnd(6)}${outcome.padEnd(13)}`,
      detail,
    ]),
    "",
    `For this model, auto takes ${auto.device} in ${auto.precision}. The results are remembered in ${verdicts}`,
  ];
  return joined(lines, "\n");
}
