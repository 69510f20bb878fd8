/** What can run models here. The checks run in child processes, so the caller loads no runtime. */
import { availableParallelism, cpus } from "node:os";
import type { Reporter } from "../../common/reporter";
import { compact, counted } from "../../common/text";
import { spareGigabytes, totalGigabytes } from "../forward/memory";
import { checkWeights } from "../forward/runner";
import { ACCELERATORS, obstacleTo, runtimeVersion, seemsPresent } from "./availability";
import { ON_CPU, type Device, type Placement, type Precision } from "./options";
import { describeVerdict, Memo, runCheck, verdictFolder, type Verdict } from "./verdicts";

export interface Finding {
  device: Device;
  /** Null when the device was not tried. */
  precision: Precision | null;
  outcome: Verdict["outcome"] | "unavailable";
  detail: string;
}

export interface Diagnosis {
  platform: string;
  runtime: string;
  cpu: string;
  memory_gb: { total: number; for_weights: number };
  /** Null for the small random model. */
  model: string | null;
  devices: Finding[];
  /** What `auto` would choose for that model. */
  auto: Placement;
  verdicts: string;
}

/** With a checkpoint, the new verdicts replace those that were remembered for it. */
export async function diagnose(reporter: Reporter, model?: string): Promise<Diagnosis> {
  // Late, because it loads the tokenizer's native library.
  const checkpoint = model ? await (await import("../checkpoint")).openCheckpoint(model, reporter) : null;
  if (checkpoint) checkWeights(checkpoint);
  const check = async (placement: Placement): Promise<Verdict> => {
    const verdict = await runCheck({ source: checkpoint?.folder ?? null, placement, stopIfSlower: false }, reporter);
    if (checkpoint) await new Memo(checkpoint.identity.fingerprint, placement).write(verdict, reporter);
    return verdict;
  };
  const cpu = await runCheck({ source: null, placement: ON_CPU, stopIfSlower: false }, reporter);
  const detail = cpu.outcome === "passed" ? "the others are compared with it" : describeVerdict(cpu);
  const devices: Finding[] = [{ ...ON_CPU, outcome: cpu.outcome, detail }];
  let auto: Placement | undefined;
  for (const device of ACCELERATORS) {
    const obstacle = obstacleTo(device);
    if (obstacle) devices.push({ device, precision: null, outcome: "unavailable", detail: obstacle });
    for (const precision of obstacle ? [] : (["fp16", "fp32"] as const)) {
      const verdict = await check({ device, precision });
      devices.push({ device, precision, outcome: verdict.outcome, detail: describeVerdict(verdict) });
      if (verdict.outcome === "passed" && verdict.speedup >= 1 && seemsPresent(device)) auto ??= { device, precision };
    }
  }
  return {
    platform: `${process.platform}-${process.arch}`,
    runtime: `onnxruntime ${runtimeVersion()}`,
    cpu: `${cpus()[0]?.model.trim() ?? "unknown"}, ${counted(availableParallelism(), "thread")}`,
    memory_gb: { total: totalGigabytes(), for_weights: spareGigabytes() },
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
  model,
  devices,
  auto,
  verdicts,
}: Diagnosis): string {
  return [
    `${platform}, ${runtime}, ${cpu}`,
    `Memory: ${compact(memory.total)} GB. Weights above ${compact(memory.for_weights)} GB would now be run layer by layer.`,
    `Checked with ${model ?? "a small random model, which says little of speed. Name yours with --model"}.`,
    "",
    ...devices.map(
      ({ device, precision, outcome, detail }) =>
        `${device.padEnd(8)}${(precision ?? "").padEnd(6)}${outcome.padEnd(13)}${detail}`,
    ),
    "",
    `For this model, auto takes ${auto.device} in ${auto.precision}. Verdicts are remembered in ${verdicts}`,
  ].join("\n");
}
