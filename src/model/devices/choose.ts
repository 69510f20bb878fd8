/** Decides where a model runs, and loads it there. */
import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { compact } from "../../common/text";
import type { Checkpoint } from "../checkpoint";
import { spareGigabytes, totalGigabytes, weightGigabytes } from "../forward/memory";
import { checkWeights, Runner } from "../forward/runner";
import { causeIn } from "../../tensor/runtime";
import { ACCELERATORS, obstacleTo, seemsPresent, type Accelerator } from "./availability";
import { stillAgrees } from "./check";
import { ON_CPU, type DeviceOptions, type Placement } from "./options";
import { describeVerdict, Memo, runCheck } from "./verdicts";

interface Request {
  checkpoint: Checkpoint;
  options: DeviceOptions;
  reporter: Reporter;
  /** Sampling would load every layer again for each token. */
  need: "whole" | undefined;
}

async function load({ checkpoint, options, reporter, need }: Request, placement: Placement): Promise<Runner> {
  const { name } = checkpoint.identity;
  const size = weightGigabytes(checkpoint, placement.precision);
  const room = options.memory ?? (need ? totalGigabytes() : spareGigabytes());
  const shortage = `${name} takes ${compact(size)} GB in ${placement.precision}, and there is room for ${compact(room)}`;
  if (size > room) {
    if (need)
      throw new UserError(`${shortage}. Sampling needs all of it in memory: use a server, or a smaller policy.`);
    reporter.progress({ stage: `${shortage}, so it is run layer by layer` });
    return Runner.layerByLayer(checkpoint, placement);
  }
  reporter.progress({ stage: `Loading ${name}` });
  try {
    return await Runner.whole(checkpoint, placement);
  } catch (error) {
    // Its layers have run there one at a time, in the check.
    if (need || placement.device === "cpu") throw error;
    reporter.warn(
      `${name} does not load whole on ${placement.device} (${causeIn(error)}), so it is run layer by layer.`,
    );
    return Runner.layerByLayer(checkpoint, placement);
  }
}

/** The loaded model, or why it cannot be trusted there. */
async function tryOn(request: Request, placement: Placement, mustBeFaster: boolean): Promise<Runner | string> {
  const { checkpoint, reporter } = request;
  const memo = new Memo(checkpoint.identity.fingerprint, placement);
  let verdict = memo.read();
  if (!verdict || (verdict.outcome === "slow" && !mustBeFaster)) {
    verdict = await runCheck({ source: checkpoint.folder, placement, stopIfSlower: mustBeFaster }, reporter);
    await memo.write(verdict, reporter);
  }
  if (verdict.outcome !== "passed") return describeVerdict(verdict);
  if (mustBeFaster && verdict.speedup < 1) return describeVerdict({ outcome: "slow", speedup: verdict.speedup });

  let runner: Runner | undefined;
  let reason = "it passed its check, but gives other results now that the model is loaded";
  try {
    runner = await load(request, placement);
    if (await stillAgrees(runner, verdict.state)) return runner;
  } catch (error) {
    if (error instanceof UserError) throw error;
    reason = causeIn(error);
  }
  await runner?.release();
  await memo.write({ outcome: "failed", reason }, reporter);
  return reason;
}

/** In half precision if that passes. What does not pass is added to `refusals`. */
async function tryDevice(request: Request, device: Accelerator, refusals: string[]): Promise<Runner | null> {
  const obstacle = obstacleTo(device);
  if (obstacle) {
    refusals.push(`${device}: ${obstacle}`);
    return null;
  }
  const { precision: asked = "auto", device: named } = request.options;
  for (const precision of asked === "auto" ? (["fp16", "fp32"] as const) : [asked]) {
    const runner = await tryOn(request, { device, precision }, named === "auto");
    if (typeof runner !== "string") return runner;
    refusals.push(`${device} in ${precision}: ${runner}`);
  }
  return null;
}

export async function openRunner(
  checkpoint: Checkpoint,
  options: DeviceOptions,
  reporter: Reporter,
  need?: "whole",
): Promise<Runner> {
  checkWeights(checkpoint);
  const { device = "cpu", precision } = options;
  const request = { checkpoint, options, reporter, need };
  const candidates = ACCELERATORS.filter((candidate) =>
    device === "auto" ? seemsPresent(candidate) : candidate === device,
  );
  const refusals: string[] = [];
  let runner: Runner | null = null;
  for (const candidate of candidates) runner ??= await tryDevice(request, candidate, refusals);
  if (!runner && (device === "auto" || device === "cpu")) {
    if (precision === "fp16") refusals.push("cpu: fp16 is for GPUs");
    else runner = await load(request, ON_CPU);
  }
  if (!runner) {
    throw new UserError(
      `${checkpoint.identity.name} cannot be run as asked. ${refusals.join("; ")}. Choose another device or ` +
        "precision, or see merci-lens doctor.",
    );
  }
  const chosen = `Running on ${runner.placement.device} in ${runner.placement.precision}`;
  if (refusals.length > 0) reporter.warn(`${chosen}. Passed over ${refusals.join("; ")}.`);
  else if (candidates.length > 0) reporter.progress({ stage: chosen });
  return runner;
}
