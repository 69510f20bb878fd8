/** The child process that checks one device at one precision. Its parent ends it once it has the verdict. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SILENT } from "../../common/reporter";
import { architectureOf } from "../architectures";
import { openCheckpoint } from "../checkpoint";
import type { Model } from "../forward/stage";
import { STAND_IN, writeRandomWeights } from "../random-weights";
import { causeIn } from "../../tensor/runtime";
import { Weights } from "../weights";
import { checkDevice } from "./check";
import type { CheckRequest, FromCheck, Verdict } from "./verdicts";

const { source, placement, stopIfSlower } = JSON.parse(process.argv[2]!) as CheckRequest;
const send = (message: FromCheck): unknown => process.send!(message, () => {});

function check(model: Model): Promise<Verdict> {
  const stage = `Checking ${placement.device} in ${placement.precision} against the CPU`;
  const total = model.architecture.shape.layers;
  const onLayer = (done: number): unknown => send({ progress: { stage, done, total, unit: "layers" } });
  onLayer(0);
  return checkDevice(model, placement, stopIfSlower, onLayer);
}

async function verdict(): Promise<Verdict> {
  if (source !== null) return check(await openCheckpoint(source, SILENT));
  const folder = mkdtempSync(join(tmpdir(), "merci-lens-"));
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
