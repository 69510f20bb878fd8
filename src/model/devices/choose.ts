/** Decides where a model runs, and loads it there. */
import { availableParallelism } from "node:os";
import { UserError } from "../../common/errors";
import { joined, remedy, type Message } from "../../common/remedies";
import { runningOn, type Reporter } from "../../common/reporter";
import { compact } from "../../common/text";
import type { Checkpoint } from "../checkpoint";
import { dropKeptModel, isKept } from "../forward/kept-model";
import { spareGigabytes, totalGigabytes, weightGigabytes } from "../forward/memory";
import { checkWeights, Runner } from "../forward/runner";
import { causeIn } from "../tensor/runtime";
import { ACCELERATORS, obstacleTo, seemsPresent, type Accelerator } from "./availability";
import { obstacleToBytes, shapeKey } from "./check";
import { refuseUnknownGpu } from "./nvidia";
import { GPU_UNUSED, IN_BYTES, ON_CPU, type DeviceOptions, type Placement } from "./options";
import { objectionTo, probeOf } from "./probe";
import { describeVerdict, Memo, runCheck, type Verdict } from "./verdicts";

/** A job is long on the CPU above this many tokens times weights for each thread, which is some minutes of work. */
const LONG_JOB = 1e13;
/** More threads than this add little to one model's speed. */
const USEFUL_THREADS = 16;

/** What a model is loaded for. */
export interface Work {
  /** About how many it will read or write. */
  tokens?: number | undefined;
  /** Sampling would load every layer again for each token. */
  need?: "whole";
}

interface Request extends Work {
  checkpoint: Checkpoint;
  options: DeviceOptions;
  reporter: Reporter;
}

/** `what` is a device, with the precision if the verdict depends on it. */
interface Refusal {
  what: string;
  verdict: Verdict;
}

const nameOf = ({ device, precision }: Placement): string => `${device} in ${precision}`;

async function load({ checkpoint, options, reporter, need }: Request, placement: Placement): Promise<Runner> {
  const { name } = checkpoint.identity;
  const size = weightGigabytes(checkpoint, placement);
  if (isKept(checkpoint, placement) && size <= (options.memory ?? Infinity)) return Runner.whole(checkpoint, placement);
  await dropKeptModel();
  const room = options.memory ?? (need ? totalGigabytes() : spareGigabytes());
  const shortage = `${name} takes ${compact(size)} GB in ${placement.precision}, and there is room for ${compact(room)} GB`;
  if (size > room) {
    if (need)
      throw new UserError(`${shortage}. Sampling needs all of it in memory: use a server, or a smaller policy.`);
    reporter.progress({ stage: `${shortage}, so it is run layer by layer` });
    return Runner.layerByLayer(checkpoint, placement);
  }
  reporter.progress({ stage: `Loading ${name} on ${nameOf(placement)}` });
  try {
    return await Runner.whole(checkpoint, placement);
  } catch (error) {
    // A layer has run there by itself, in the check.
    if (need || placement.device === "cpu" || error instanceof UserError) throw error;
    reporter.warn(
      `${name} does not load whole on ${placement.device} (${causeIn(error)}), so it is run layer by layer.`,
    );
    return Runner.layerByLayer(checkpoint, placement);
  }
}

function memoFor({ checkpoint, options }: Request, placement: Placement): Memo {
  const keys = { checkpoint: checkpoint.identity.fingerprint, shape: shapeKey(checkpoint, placement) };
  return new Memo(keys, placement, options);
}

/** The loaded model, or why it cannot be trusted there. */
async function tryOn(request: Request, placement: Placement): Promise<Runner | Verdict> {
  const { checkpoint, options, reporter } = request;
  const mustBeFaster = options.device === "auto" && placement.device !== "cpu";
  const memo = memoFor(request, placement);
  let verdict = memo.read();
  if (!verdict || (verdict.outcome === "slow" && !mustBeFaster)) {
    verdict = await runCheck({ source: checkpoint.folder, placement, stopIfSlower: mustBeFaster }, reporter, options);
    await memo.write(verdict, reporter);
  }
  if (verdict.outcome !== "passed") return verdict;
  if (mustBeFaster && verdict.speedup < 1) return { outcome: "slow", speedup: verdict.speedup };

  const probe = await probeOf(checkpoint, reporter);
  let runner: Runner | undefined;
  try {
    runner = await load(request, placement);
    const reason = await objectionTo(runner, probe);
    if (!reason) return runner;
    verdict = { outcome: "wrong", reason };
  } catch (error) {
    if (error instanceof UserError) throw error;
    verdict = { outcome: "failed", reason: causeIn(error) };
  }
  await runner?.release();
  await dropKeptModel();
  await memo.write(verdict, reporter);
  return verdict;
}

/** In half precision if that passes. What does not pass is added to `refusals`. */
async function tryDevice(request: Request, device: Accelerator, refusals: Refusal[]): Promise<Runner | null> {
  const reason = obstacleTo(device);
  const { precision: asked = "auto" } = request.options;
  for (const precision of asked === "auto" ? (["fp16", "fp32"] as const) : [asked]) {
    const found = reason ? ({ outcome: "unavailable", reason } as const) : await tryOn(request, { device, precision });
    if (found instanceof Runner) return found;
    const cannotStart = found.outcome === "unavailable";
    refusals.push({ what: cannotStart ? device : nameOf({ device, precision }), verdict: found });
    if (cannotStart) break;
  }
  return null;
}

/** In the order in which they are tried. Only CUDA can be kept to one GPU, so a choice of GPU leaves the others out. */
export function candidatesFor({ device = "cpu", gpu }: DeviceOptions): Accelerator[] {
  return ACCELERATORS.filter((candidate) =>
    device === "auto" ? seemsPresent(candidate) && (gpu === undefined || candidate === "cuda") : candidate === device,
  );
}

function describeRefusals(refusals: readonly Refusal[]): Message {
  return joined(
    refusals.map(({ what, verdict }) => [`${what}: `, describeVerdict(verdict)]),
    "; ",
  );
}

function isLongOnCpu({ checkpoint, tokens = 0 }: Request): boolean {
  const threads = Math.min(USEFUL_THREADS, availableParallelism());
  return (tokens * checkpoint.weights.layerParameters()) / threads >= LONG_JOB;
}

/** Someone with an NVIDIA GPU would rather mend it than wait for the CPU. */
function refuseLongJob(request: Request, refusals: readonly Refusal[]): void {
  const broken = refusals.filter(({ what, verdict }) => what.startsWith("cuda") && verdict.outcome !== "slow");
  if (broken.length === 0 || !isLongOnCpu(request)) return;
  const causes = broken.map((one, at) => (at === 0 ? { ...one, what: one.what.replace("cuda", "On CUDA") } : one));
  throw new UserError(
    [
      "This job would take long on the CPU, and the GPU cannot be used. ",
      describeRefusals(causes),
      ".",
      remedy("useCpu"),
    ],
    GPU_UNUSED,
  );
}

async function openInBytes(request: Request): Promise<Runner> {
  const { device = "cpu" } = request.options;
  const reason =
    device === "cpu" || device === "auto"
      ? obstacleToBytes(request.checkpoint)
      : `only the CPU can run it, and ${device} was asked for`;
  const found = reason ? ({ outcome: "failed", reason } as const) : await tryOn(request, IN_BYTES);
  if (found instanceof Runner) return found;
  throw cannotRun(request.checkpoint, [{ what: "In int8", verdict: found }]);
}

/** Says how much faster int8 would be for a long job, if this checkpoint passes its check. */
async function timeBytes(request: Request): Promise<void> {
  const { checkpoint, options, reporter, need } = request;
  if (!options.timesInt8 || options.precision === "fp32" || need || !isLongOnCpu(request)) return;
  if (obstacleToBytes(checkpoint)) return;
  const memo = memoFor(request, IN_BYTES);
  const asked = { source: checkpoint.folder, placement: IN_BYTES, stopIfSlower: true, wholeModel: true };
  let verdict = memo.read();
  if (!verdict) await memo.write((verdict = await runCheck(asked, reporter, options)), reporter);
  if (verdict.outcome !== "passed") return;
  const int8 = { speedup: verdict.speedup, secondsPerToken: verdict.seconds * checkpoint.architecture.shape.layers };
  reporter.progress({ stage: "Timed int8", int8 });
}

/** On the first device that passes, or else on the CPU. */
async function openExact(request: Request): Promise<Runner> {
  const { checkpoint, options, reporter } = request;
  const { device = "cpu", precision } = options;
  const refusals: Refusal[] = [];
  let runner: Runner | null = null;
  for (const candidate of candidatesFor(options)) runner ??= await tryDevice(request, candidate, refusals);
  if (!runner) {
    if (device !== "auto" && device !== "cpu") throw cannotRun(checkpoint, refusals);
    const notHere = { what: "cpu", verdict: { outcome: "failed", reason: "fp16 is for GPUs" } } as const;
    if (precision === "fp16") throw cannotRun(checkpoint, [...refusals, notHere]);
    refuseLongJob(request, refusals);
  }
  if (refusals.length > 0)
    reporter.warn([`Running on ${nameOf(runner?.placement ?? ON_CPU)}. Passed over `, describeRefusals(refusals), "."]);
  if (runner) return runner;
  await timeBytes(request);
  return load(request, ON_CPU);
}

export async function openRunner(
  checkpoint: Checkpoint,
  options: DeviceOptions,
  reporter: Reporter,
  work: Work = {},
): Promise<Runner> {
  checkWeights(checkpoint);
  const { device = "cpu", precision, gpu } = options;
  if (device === "auto" || device === "cuda") refuseUnknownGpu(gpu);
  else if (device !== "cpu" && gpu !== undefined)
    reporter.warn(["Only CUDA can choose a GPU, so ", remedy("option", "gpu", "--gpu"), " does nothing."]);
  await dropKeptModel({ unless: checkpoint });
  const request = { checkpoint, options, reporter, ...work };
  const runner = await (precision === "int8" ? openInBytes : openExact)(request);
  reporter.progress(runningOn(nameOf(runner.placement) + (runner.isLayerByLayer ? ", layer by layer" : "")));
  return runner;
}

function cannotRun({ identity }: Checkpoint, refusals: readonly Refusal[]): UserError {
  return new UserError([
    `${identity.name} cannot be run as asked. `,
    describeRefusals(refusals),
    ". Choose another device or precision, or ",
    remedy("doctor"),
    ".",
  ]);
}
