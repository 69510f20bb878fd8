import { SILENT } from "../../src/common/reporter";
import { compact, counted } from "../../src/common/text";
import { openCheckpoint } from "../../src/model/checkpoint";
import { checkDevice } from "../../src/model/devices/check";
import { ON_CPU } from "../../src/model/devices/options";
import { probeStep, statesOn } from "../../src/model/devices/probe";
import { Runner } from "../../src/model/forward/runner";
import type { Bench } from "./bench.mts";
import { QWEN_7B } from "./random-checkpoint.mts";

async function printTime(name: string, work: () => Promise<unknown>): Promise<void> {
  const [started, before] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(before);
  console.log(`  ${name}: ${compact((performance.now() - started) / 1000)} s, ${compact((user + system) / 1e6)} CPU s`);
}

/** The time that a device's check takes for the 7B shape. The CPU plays the device too. */
export async function checking(bench: Bench): Promise<void> {
  const { model, layers } = bench.modelAndHead(QWEN_7B);
  const checkpoint = await openCheckpoint(model, SILENT);
  const step = await probeStep(checkpoint);
  console.log(`\nChecking a device with the Qwen2.5-7B shape, ${counted(layers, "layer")}`);
  await printTime("One layer and the logits, on both sides", () => checkDevice(checkpoint, ON_CPU, false, () => {}));
  await printTime("The short text on the CPU", () => statesOn(Runner.layerByLayer(checkpoint, ON_CPU, "once"), step));
}
