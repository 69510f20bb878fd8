/** The child process that checks one device at one precision. Its parent ends it once it has the verdict. */
import { mkdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SILENT, type Progress } from "../../common/reporter";
import { sweepTemporaries, temporaryPathFor } from "../../common/temporary";
import { recipeFor } from "../../counters/registry";
import { architectureOf } from "../../model/architectures";
import { openCheckpoint } from "../../model/checkpoint";
import { Runner } from "../../model/forward/runner";
import type { Model } from "../../model/forward/model";
import { STAND_IN, writeRandomWeights } from "../../model/random-weights";
import { causeIn } from "../../model/tensor/runtime";
import { Weights } from "../../model/weights";
import { checkDevice } from "../../model/devices/check";
import { referenceFor } from "../../model/devices/options";
import { objectionTo, probeOf } from "../../model/devices/probe";
import type { CheckRequest, FromCheck, Verdict } from "../../model/devices/verdicts";

const { source, placement, stopIfSlower, wholeModel } = JSON.parse(process.argv[2]!) as CheckRequest;
const send = (message: FromCheck): unknown => process.send!(message, () => {});

const progress = (made: Progress): void => void send({ progress: made });

async function check(model: Model): Promise<Verdict> {
  const stage = `Checking ${placement.device} in ${placement.precision} against ${referenceFor(placement)}`;
  const found = await checkDevice(model, placement, stopIfSlower, (done, total) =>
    progress({ stage, done, total, unit: "parts" }),
  );
  if (found.outcome === "passed" && placement.device !== "cpu") await recipeFor({}).rehearse?.(placement.device);
  return found;
}

async function checkCheckpoint(folder: string): Promise<Verdict> {
  const checkpoint = await openCheckpoint(folder, SILENT);
  const found = await check(checkpoint);
  if (found.outcome !== "passed" || !wholeModel) return found;
  const probe = await probeOf(checkpoint, { ...SILENT, progress });
  progress({ stage: `Reading that text on ${placement.device} in ${placement.precision}` });
  const reason = await objectionTo(Runner.layerByLayer(checkpoint, placement), probe);
  return reason ? { outcome: "wrong", reason } : found;
}

async function verdict(): Promise<Verdict> {
  if (source !== null) return checkCheckpoint(source);
  sweepTemporaries(tmpdir());
  const folder = temporaryPathFor(join(tmpdir(), "merci-lens"));
  mkdirSync(folder, { mode: 0o700 });
  try {
    writeRandomWeights(folder, STAND_IN);
    return await check({ architecture: architectureOf(STAND_IN, folder), weights: new Weights(folder, folder) });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

process.on("disconnect", () => process.exit(1));
verdict().then(
  (verdict) => send({ verdict }),
  (error: unknown) => send({ verdict: { outcome: "failed", reason: causeIn(error) } }),
);
