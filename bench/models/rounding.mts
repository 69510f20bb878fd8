/**
 * What the device check makes of rounding, beside what that rounding does to a user's conclusions.
 *
 *     node --import tsx bench/models/rounding.mts MODEL ROLLOUTS [BITS or int8...] [--no-head]
 *
 * A head is fitted on every other group. The rest are scored on the CPU, exactly and then with products of fewer
 * significant bits, or in int8. With --no-head all groups are scored, and counted against each other.
 */
import { group, max } from "d3-array";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { worded } from "../../src/common/remedies";
import { SILENT } from "../../src/common/reporter";
import { fit } from "../../src/jobs/fit";
import { score } from "../../src/jobs/score";
import { openCheckpoint } from "../../src/model/checkpoint";
import { checkDevice } from "../../src/model/devices/check";
import { IN_BYTES, ON_CPU } from "../../src/model/devices/options";
import { judgedError, probeStep, statesOn, tokenErrors } from "../../src/model/devices/probe";
import { asPercent, describeVerdict } from "../../src/model/devices/verdicts";
import { Runner } from "../../src/model/forward/runner";
import { importTraces } from "../../src/rollouts/import";
import { jsonLines } from "../../src/rollouts/trace";
import { emulateRounding, FP16_BITS } from "../../test/support/rounding";
import { describeAgreement } from "./agreement.mts";
import { runProduct } from "./timing.mts";

const { values: flags, positionals } = parseArgs({
  options: { "no-head": { type: "boolean" } },
  allowPositionals: true,
});
const [model, rollouts, ...asked] = positionals as [string, string, ...string[]];
const checkpoint = await openCheckpoint(model, SILENT);
const step = await probeStep(checkpoint);
const folder = mkdtempSync(join(tmpdir(), "merci-bench-"));
const groups = [...group(await importTraces([rollouts], {}, console.warn), ({ trace }) => trace.group).values()];
function half(parity: number): string {
  const traces = groups.filter((_, index) => index % 2 === parity).flatMap((own) => own.map(({ trace }) => trace));
  writeFileSync(join(folder, `${parity}.jsonl`), [...jsonLines(traces)].join(""));
  return join(folder, `${parity}.jsonl`);
}
const [scored, head] = flags["no-head"] ? [rollouts] : [half(1), join(folder, "head.safetensors")];

async function scoreAs(name: string): Promise<string> {
  const out = join(folder, `${name}.merci.jsonl`);
  // The device check is a child process, which only the built command line has.
  if (name === "int8")
    runProduct("score", scored, "--model", model, "--out", out, "--precision", name, ...(head ? ["--head", head] : []));
  else await score({ inputs: [scored], model, out, head }, SILENT);
  return out;
}

/** Rounds to `bits` where `isRounded` holds for the placement, while the work lasts. int8 needs no emulation. */
async function rounded<Result>(
  bits: string,
  isRounded: (precision: string) => boolean,
  work: () => Promise<Result>,
): Promise<Result> {
  const restore = emulateRounding(({ precision }) => (bits !== "int8" && isRounded(precision) ? Number(bits) : null));
  return work().finally(restore);
}

try {
  if (head) await fit({ inputs: [half(0)], model, out: head }, SILENT);
  const [exact, expected] = [await scoreAs("exact"), await statesOn(Runner.layerByLayer(checkpoint, ON_CPU), step)];
  for (const bits of asked.length > 0 ? asked : [`${FP16_BITS}`, "9", "8", "7", "int8"]) {
    const [checked, run] = bits === "int8" ? [IN_BYTES, IN_BYTES] : [{ ...ON_CPU, precision: "fp16" } as const, ON_CPU];
    const layers = await rounded(
      bits,
      (precision) => precision === "fp16",
      () => checkDevice(checkpoint, checked, false, () => {}),
    );
    const [states, tried] = await rounded(
      bits,
      () => true,
      async () => [await statesOn(Runner.layerByLayer(checkpoint, run), step), await scoreAs(bits)] as const,
    );
    const errors = tokenErrors(states, expected);
    console.log(`\n${model} with ${bits}\n  The check of its layers: ${worded(describeVerdict(layers), "terminal")}`);
    console.log(
      `  The short text's error is ${asPercent(judgedError(errors))}, and its worst token's ${asPercent(max(errors)!)}`,
    );
    console.log(describeAgreement(tried, exact));
  }
} finally {
  rmSync(folder, { recursive: true });
}
