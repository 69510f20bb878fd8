/**
 * Runs one layer of each kind on a device and on the CPU, at every shape of step that the device will be given, and
 * compares them. This finds a wrong kernel, so its verdict holds for every checkpoint of the same shape.
 */
import { max, median, range, sum } from "d3-array";
import { fingerprint } from "../../common/digest";
import { seededRandom } from "../../common/random";
import { Blocks } from "../architectures/blocks";
import type { KeyValues } from "../forward/cache";
import { embed, type Model } from "../forward/model";
import { Stage } from "../forward/stage";
import { MAX_BATCH, STEP_SIZES, straightStep, type Step } from "../forward/step";
import { Graph } from "../tensor/graph";
import { allRows, takeRows, type Tensor } from "../tensor/tensor";
import { hasVocabulary, STATES_PER_RUN, VocabularyProjection } from "../vocabulary";
import { errorsOf, TOLERANCE } from "./errors";
import { ON_CPU, referenceFor, type Placement } from "./options";
import { asPercent, type Verdict } from "./verdicts";

/** One token may be unlucky in its rounding, by this factor. */
const ALLOWANCE_FOR_ONE = 10;
/** With fewer tokens than this, the median is one token's luck too. */
const FEWEST_FOR_MEDIAN = 5;
/** Where a layer picks experts, rounding tips a few near-ties, and those tokens then differ by any amount. */
const SHARE_REROUTED = 0.05;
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

const isScoring = ({ parents }: Step): boolean => parents.length > 1;

interface Kind {
  outline: string;
  /** The first layer of this kind. */
  layer: number;
  picksExperts: boolean;
}

/** Layers are of one kind if their graphs differ only in the values of their weights. */
function kindsOfLayer({ architecture, weights }: Model, placement: Placement): Kind[] {
  const kinds = range(architecture.shape.layers).map((layer) => {
    const graph = new Graph();
    const stream = graph.input("stream", ["rows", architecture.shape.hidden]);
    architecture.layer(new Blocks(graph, weights, architecture, placement), stream, layer);
    const outline = fingerprint(graph.outline().replace(/\b(past|present)\d+/g, "$1"));
    return { outline, layer, picksExperts: graph.uses("TopK") };
  });
  return kinds.filter((kind) => kind === kinds.find(({ outline }) => outline === kind.outline));
}

/** The same for all models that give a device the same work. */
export function shapeKey(model: Model, placement: Placement): string {
  const vocabulary = hasVocabulary(model) ? model.architecture.shape.vocabulary : 0;
  return fingerprint(String(vocabulary), ...kindsOfLayer(model, placement).map(({ outline }) => outline));
}

export function obstacleToBytes(model: Model): string | null {
  const hasExperts = kindsOfLayer(model, ON_CPU).some(({ picksExperts }) => picksExperts);
  return hasExperts ? "it is a mixture of experts, which runs only in fp32 or fp16" : null;
}

/** The errors of the tokens of one run. */
interface Comparison {
  where: string;
  errors: number[];
}

/** What is wrong with the results; null if rounding explains them. */
function faultIn(comparisons: readonly Comparison[], placement: Placement, picksExperts = false): string | null {
  const { precision } = placement;
  const isFarOff = (error: number): boolean => error > ALLOWANCE_FOR_ONE * TOLERANCE[precision];
  const all = comparisons.flatMap(({ errors }) => errors);
  const areRerouted = picksExperts && all.filter(isFarOff).length <= SHARE_REROUTED * all.length;
  for (const { where, errors } of comparisons) {
    const [worst, typical] = [max(errors)!, median(errors)!];
    const differs = (error: number): string =>
      `its result for ${where} differs from ${referenceFor(placement)} by ${asPercent(error)}`;
    if (worst === Infinity) return `its result for ${where} is not finite`;
    if (errors.length >= FEWEST_FOR_MEDIAN && typical > TOLERANCE[precision]) return differs(typical);
    if (isFarOff(worst) && !areRerouted) return differs(worst);
  }
  return null;
}

/**
 * What one layer adds to the residual stream at each step, since the stream itself would hide an error in that, and
 * the milliseconds that the steps of scoring took at best. Those are first run `rehearsals` times.
 */
async function runLayer(
  model: Model,
  layer: number,
  placement: Placement,
  steps: readonly Step[],
  rehearsals: number,
): Promise<{ added: Float32Array[][]; time: number }> {
  const stage = await Stage.load(model, [layer], placement);
  const inputs = steps.map((step) => embed(model, step));
  const added: Float32Array[][] = [];
  const scoring = steps.filter(isScoring);
  const times = scoring.map(() => Infinity);
  for (const pass of [...range(rehearsals).map(() => scoring), steps]) {
    let keyValues: KeyValues | undefined;
    for (const [index, step] of pass.entries()) {
      const [input, started] = [inputs[index]!, performance.now()];
      const { hidden, keyValues: next } = await stage.run(step, input, keyValues);
      if (index < scoring.length) times[index] = Math.min(times[index]!, performance.now() - started);
      added[index] = allRows({ ...hidden, data: hidden.data.map((value, at) => value - input.data[at]!) });
      keyValues = next;
    }
    keyValues?.release();
  }
  await stage.release();
  return { added, time: sum(times) };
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

/** `stopIfSlower` spares the rest of the check where the first layer shows that the CPU is faster. */
export async function checkDevice(
  model: Model,
  placement: Placement,
  stopIfSlower: boolean,
  onProgress: (done: number, total: number) => void,
): Promise<Verdict> {
  const [steps, kinds] = [rehearsal(model), kindsOfLayer(model, placement)];
  const checksLogits = hasVocabulary(model) && placement.precision !== "int8";
  const parts = kinds.length + Number(checksLogits);
  const errors: number[] = [];
  // A device compiles its programs the first time. int8's speed is told to the user, so it is measured with care.
  const rehearsals =
    placement.precision === "int8" ? { tried: 4, exact: 4 } : { tried: Number(placement.device !== "cpu"), exact: 0 };
  let [onDevice, onCpu] = [0, 0];
  for (const [done, { layer, picksExperts }] of kinds.entries()) {
    onProgress(done, parts);
    const actual = await runLayer(model, layer, placement, steps, rehearsals.tried);
    const expected = await runLayer(model, layer, ON_CPU, steps, rehearsals.exact);
    const comparisons = steps.map(({ ids, parents, sequences }, index) => ({
      errors: errorsOf(actual.added[index]!, expected.added[index]!),
      where: parents.length > 1 ? `a step of ${ids.length} tokens` : `a sampling step of ${sequences.length}`,
    }));
    const reason = faultIn(comparisons, placement, picksExperts);
    if (reason) return { outcome: "wrong", reason };
    errors.push(...comparisons.flatMap((comparison) => comparison.errors));
    [onDevice, onCpu] = [onDevice + actual.time, onCpu + expected.time];
    if (stopIfSlower && onCpu < onDevice) return { outcome: "slow", speedup: onCpu / onDevice };
  }
  if (checksLogits) {
    onProgress(kinds.length, parts);
    const states = embed(model, steps[1]!);
    const [logits, right] = [await logitsAt(model, placement, states), await logitsAt(model, ON_CPU, states)];
    const comparisons = logits.map((rows, index) => ({ where: "the logits", errors: errorsOf(rows, right[index]!) }));
    const reason = faultIn(comparisons, placement);
    if (reason) return { outcome: "wrong", reason };
  }
  const seconds = onCpu / 1000 / kinds.length / sum(steps.filter(isScoring), ({ ids }) => ids.length);
  return { outcome: "passed", error: median(errors)!, speedup: onCpu / onDevice, seconds };
}
