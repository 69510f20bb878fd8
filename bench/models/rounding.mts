/**
 * What the device check makes of rounding, beside what that rounding does to a user's conclusions.
 *
 *     node --import tsx bench/models/rounding.mts MODEL ROLLOUTS [BITS...] [--no-head]
 *
 * A head is fitted on every other group. The rest are scored on the CPU, exactly and then with products of fewer
 * significant bits. With --no-head all groups are scored, and counted against each other.
 */
import { max } from "d3-array";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { worded } from "../../src/common/remedies";
import { SILENT } from "../../src/common/reporter";
import { fit } from "../../src/jobs/fit";
import { score } from "../../src/jobs/score";
import { openCheckpoint } from "../../src/model/checkpoint";
import { checkDevice } from "../../src/model/devices/check";
import { ON_CPU } from "../../src/model/devices/options";
import { judgedError, probeStep, statesOn, tokenErrors } from "../../src/model/devices/probe";
import { asPercent, describeVerdict } from "../../src/model/devices/verdicts";
import { Runner } from "../../src/model/forward/runner";
import { importTraces } from "../../src/rollouts/import";
import { emulateRounding, FP16_BITS } from "../../test/support/rounding";
import { describeAgreement } from "./agreement.mts";

const { values: flags, positionals } = parseArgs({
  options: { "no-head": { type: "boolean" } },
  allowPositionals: true,
});
const [model, rollouts, ...asked] = positionals as [string, string, ...string[]];
const checkpoint = await openCheckpoint(model, SILENT);
const step = await probeStep(checkpoint);
const folder = mkdtempSync(join(tmpdir(), "merci-bench-"));
const groups = [...new Set((await importTraces([rollouts], {}, console.warn)).map(({ trace }) => trace.group))];
const half = (parity: number): string[] => groups.filter((_, index) => index % 2 === parity);
const against = flags["no-head"] ? null : { head: join(folder, "head.safetensors"), groups: half(1) };

async function scoreAs(name: string): Promise<string> {
  const out = join(folder, `${name}.merci.jsonl`);
  await score({ inputs: [rollouts], model, out, ...against }, SILENT);
  return out;
}

try {
  if (against) await fit({ inputs: [rollouts], model, out: against.head, groups: half(0) }, SILENT);
  const [exact, expected] = [await scoreAs("exact"), await statesOn(Runner.layerByLayer(checkpoint, ON_CPU), step)];
  for (const bits of asked.length > 0 ? asked.map(Number) : [FP16_BITS, 9, 8, 7]) {
    let restore = emulateRounding(({ precision }) => (precision === "fp16" ? bits : null));
    const layers = await checkDevice(checkpoint, { device: "cpu", precision: "fp16" }, false, () => {});
    restore();
    restore = emulateRounding(() => bits);
    const errors = tokenErrors(await statesOn(Runner.layerByLayer(checkpoint, ON_CPU), step), expected);
    console.log(
      `\n${model} with ${bits} bits\n  The check of its layers: ${worded(describeVerdict(layers), "terminal")}`,
    );
    console.log(
      `  The short text's error is ${asPercent(judgedError(errors))}, and its worst token's ${asPercent(max(errors)!)}`,
    );
    console.log(describeAgreement(await scoreAs(`${bits}`), exact));
    restore();
  }
} finally {
  rmSync(folder, { recursive: true });
}
