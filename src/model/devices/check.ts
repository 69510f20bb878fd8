/** Runs a model on a device and on the CPU, at every shape of step that the device will be given, and compares them. */
import { range } from "d3-array";
import { seededRandom } from "../../common/random";
import type { KeyValues } from "../forward/cache";
import type { Runner } from "../forward/runner";
import { embed, Stage, type Model } from "../forward/stage";
import { MAX_BATCH, STEP_SIZES, straightStep, type Step } from "../forward/step";
import { allRows, takeRows, type Tensor } from "../../tensor/tensor";
import { hasVocabulary, STATES_PER_RUN, VocabularyProjection } from "../vocabulary";
import { ON_CPU, type Placement, type Precision } from "./options";
import type { Verdict } from "./verdicts";

/** The largest error of any one state, relative to its length. */
const TOLERANCE: Record<Precision, number> = { fp32: 1e-3, fp16: 1e-2 };
/** Early words of a vocabulary are common ones, which the model has been trained on. */
const COMMON_WORDS = 8000;
const SAMPLING_PAST = 37;

/** Steps of every size, the last ones branched or padded, and then a batch that shrinks as it does in sampling. */
function rehearsal({ architecture: { shape } }: Model): Step[] {
  const random = seededRandom("device check");
  const words = (count: number): number[] =>
    range(count).map(() => Math.floor(random() * Math.min(COMMON_WORDS, shape.vocabulary)));
  const steps: Step[] = [];
  let cached = 0;
  const add = (kept: number, tokens: number, sequences = [0]): Step => {
    const count = Math.min(tokens, shape.context);
    const step = straightStep(
      Math.min(kept, cached, shape.context - count),
      words(count * sequences.length),
      sequences,
    );
    cached = step.kept + count;
    steps.push(step);
    return step;
  };
  const [smallest, ...larger] = STEP_SIZES;
  for (const size of [smallest!, ...larger.reverse()]) add(cached, size);
  const branched = add(cached, 2 * smallest! - 3);
  branched.parents = branched.parents.map((parent, token) => (token === smallest ? branched.kept >> 1 : parent));
  add(SAMPLING_PAST, 1, new Array<number>(MAX_BATCH).fill(0));
  for (let batch = MAX_BATCH - 1; batch > 0; batch--) add(cached, 1, range(batch + 1).slice(1));
  return steps;
}

/** Infinite where a value is not finite. */
function worstError(actual: readonly ArrayLike<number>[], expected: readonly ArrayLike<number>[]): number {
  return expected.reduce((worst: number, row, index) => {
    let [difference, length] = [0, 0];
    for (let column = 0; column < row.length; column++) {
      difference += (actual[index]![column]! - row[column]!) ** 2;
      length += row[column]! ** 2;
    }
    const error = Math.sqrt(difference / (length || 1));
    return Math.max(worst, Number.isNaN(error) ? Infinity : error);
  }, 0);
}

/** Takes `streams` through one layer, in place, and gives the milliseconds that it took. */
async function runLayer(
  model: Model,
  layer: number,
  placement: Placement,
  steps: Step[],
  streams: Tensor[],
): Promise<number> {
  const stage = await Stage.load(model, [layer], placement);
  let keyValues: KeyValues | undefined;
  const started = performance.now();
  // Scoring is what takes hours, so only its steps are timed.
  let scored = started;
  for (const [index, step] of steps.entries()) {
    ({ hidden: streams[index], keyValues } = await stage.run(step, streams[index]!, keyValues));
    if (step.parents.length > 1) scored = performance.now();
  }
  keyValues?.release();
  await stage.release();
  return scored - started;
}

async function logitsAt(model: Model, placement: Placement, states: Tensor): Promise<Float32Array[][]> {
  const projection = await VocabularyProjection.load(model, placement);
  const logits = [];
  for (const count of [...range(MAX_BATCH + 1).slice(1), STATES_PER_RUN]) {
    logits.push(
      await projection.logits(
        takeRows(
          states,
          range(count).map((row) => row % states.dims[0]!),
        ),
      ),
    );
  }
  await projection.release();
  return logits;
}

/** A layer at a time, so that it fits in memory whatever the model. */
export async function checkDevice(
  model: Model,
  placement: Placement,
  stopIfSlower: boolean,
  onLayer: (done: number) => void,
): Promise<Verdict> {
  const steps = rehearsal(model);
  const expected = steps.map((step) => embed(model, step));
  const actual = [...expected];
  const { layers } = model.architecture.shape;
  let speedup = 0;
  for (const layer of range(layers)) {
    const onDevice = await runLayer(model, layer, placement, steps, actual);
    // The best so far, since a device compiles its programs during the first layer.
    speedup = Math.max(speedup, (await runLayer(model, layer, ON_CPU, steps, expected)) / onDevice);
    onLayer(layer + 1);
    if (stopIfSlower && layer === 2 && speedup < 1) return { outcome: "slow", speedup };
  }

  const errors = steps.map(({ ids, parents, sequences }, index) => ({
    error: worstError(allRows(actual[index]!), allRows(expected[index]!)),
    where: parents.length > 1 ? `a step of ${ids.length} tokens` : `a sampling step of ${sequences.length}`,
  }));
  if (hasVocabulary(model)) {
    const logits = await logitsAt(model, placement, expected[1]!);
    const right = await logitsAt(model, ON_CPU, expected[1]!);
    errors.push({ error: worstError(logits.flat(), right.flat()), where: "the logits" });
  }
  const { error, where } = errors.reduce((worst, next) => (next.error > worst.error ? next : worst));
  if (error <= TOLERANCE[placement.precision]) {
    return { outcome: "passed", error, speedup, state: [...allRows(expected[0]!).at(-1)!] };
  }
  const amount = Number.isFinite(error) ? `differs from the CPU by ${(100 * error).toPrecision(2)}%` : "is not finite";
  return { outcome: "wrong", reason: `its result for ${where} ${amount}` };
}

/** Whether a loaded model gives the CPU's `state` again: a driver may have changed, or its memory run out unnoticed. */
export async function stillAgrees(runner: Runner, state: readonly number[]): Promise<boolean> {
  let error = Infinity;
  for await (const { hidden } of runner.run(rehearsal(runner.model).slice(0, 1))) {
    error = worstError(allRows(hidden).slice(-1), [state]);
  }
  return error <= TOLERANCE[runner.placement.precision];
}
