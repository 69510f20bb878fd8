/**
 * Reads one short text with the whole of a checkpoint, on a device and on the CPU. This finds what depends on the
 * weights: an overflow, rounding that adds up over the layers, and weights that did not reach the device.
 */
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deviation, quantile, range } from "d3-array";
import { version } from "../../../package.json";
import { fingerprint } from "../../common/digest";
import { writeAtomically } from "../../common/files";
import type { Reporter } from "../../common/reporter";
import { allRows, bytesOf, type Tensor } from "../tensor/tensor";
import type { Checkpoint } from "../checkpoint";
import { Runner } from "../forward/runner";
import { straightStep, type Step } from "../forward/step";
import { ON_CPU, referenceFor, type Precision } from "./options";
import { asPercent, verdictFolder } from "./verdicts";

/** Real text, since a model's states for random tokens are far more sensitive to rounding than those that get scored. */
const TEXT =
  "A tank fills in 6 hours and drains in 9. How long does it take with both taps open?\n\n" +
  "Each hour adds $\\frac{1}{6} - \\frac{1}{9}$ of the tank. Wait, let me check that:\n" +
  "```python\nprint(1 / (1/6 - 1/9))\n```\nSo it takes \\boxed{18} hours, which is longer than filling alone.";
const TOKENS = 64;
/** The error that is judged is the one that this share of the tokens stay within. The worst token's is mostly luck. */
const SHARE_JUDGED = 0.9;
/** bench/models/rounding.mts shows what an error of this size does to the filter's decisions. */
const TOLERANCE: Record<Precision, number> = { fp32: 0.003, fp16: 0.03, int8: 0.1 };

export interface Probe {
  step: Step;
  /** The CPU's states. */
  expected: Tensor;
}

export async function probeStep({ tokenizer, architecture: { shape } }: Checkpoint): Promise<Step> {
  return straightStep(0, (await tokenizer.encodePrompt(TEXT)).slice(0, Math.min(TOKENS, shape.context)));
}

export async function statesOn(runner: Runner, step: Step, onProgress?: (share: number) => void): Promise<Tensor> {
  let states: Tensor | undefined;
  for await (const { hidden } of runner.run([step], { onProgress })) states = hidden;
  return states!;
}

/** The CPU's states are kept for each checkpoint, until its files change. */
export async function probeOf(checkpoint: Checkpoint, reporter: Reporter): Promise<Probe> {
  const { identity, architecture, files } = checkpoint;
  const step = await probeStep(checkpoint);
  const dims = [step.ids.length, architecture.shape.hidden];
  const key = fingerprint(JSON.stringify([identity.fingerprint, architecture, files, step.ids, version]));
  const path = join(verdictFolder(), `cpu-${key}.states`);
  try {
    const data = new Float32Array(new Uint8Array(readFileSync(path)).buffer);
    if (data.length === dims[0]! * dims[1]!) return { step, expected: { data, dims } };
  } catch {
    // They are made again.
  }
  const total = architecture.shape.layers;
  const stage = "Reading a short text on the CPU in fp32, to compare with";
  const onProgress = (share: number): void =>
    reporter.progress({ stage, done: Math.round(share * total), total, unit: "layers" });
  onProgress(0);
  const expected = await statesOn(Runner.layerByLayer(checkpoint, ON_CPU, "once"), step, onProgress);
  try {
    mkdirSync(verdictFolder(), { recursive: true });
    await writeAtomically(path, [bytesOf(expected.data)]);
  } catch {
    // The verdict cannot be kept there either, and that is warned of.
  }
  return { step, expected };
}

/**
 * Each token's error, as a share of how far the tokens' states lie apart. A count depends on that distance, and not on
 * the length of a state, which a few large and constant dimensions make up.
 */
export function tokenErrors(actual: Tensor, expected: Tensor): number[] {
  const right = allRows(expected);
  const spreads = range(expected.dims[1]!).map((column) => deviation(right, (row) => row[column]) || 1);
  return allRows(actual).map((row, token) => {
    const squares = spreads.reduce((sum, spread, at) => sum + ((row[at]! - right[token]![at]!) / spread) ** 2, 0);
    return Math.sqrt(squares / spreads.length);
  });
}

export function judgedError(errors: readonly number[]): number {
  return errors.every(Number.isFinite) ? quantile(errors, SHARE_JUDGED)! : Infinity;
}

/** Why the loaded model cannot be trusted; null if it can. */
export async function objectionTo(runner: Runner, { step, expected }: Probe): Promise<string | null> {
  const { precision } = runner.placement;
  const error = judgedError(tokenErrors(await statesOn(runner, step), expected));
  if (error <= TOLERANCE[precision]) return null;
  if (Number.isFinite(error)) {
    return `this model's states differ from ${referenceFor(runner.placement)}'s by ${asPercent(error)} of the spread between tokens`;
  }
  const overflows = precision === "fp16" && expected.data.every(Number.isFinite);
  return overflows ? "this model's values overflow in half precision" : "this model's states are not finite";
}
