import { product, updated } from "./architectures/product";
import { ON_CPU, type Placement } from "./devices/options";
import type { Model } from "./forward/model";
import { MAX_BATCH } from "./forward/step";
import { Graph } from "./tensor/graph";
import { createSession, type Session } from "./tensor/runtime";
import { sliceRows } from "./tensor/weight";
import type { ResponseStates, Sequence } from "./state-source";
import { allRows, rowOf, takeRows, withRowCount, type Tensor } from "./tensor/tensor";
import { OUTPUT_MATRIX } from "./weights";

/** Electron dies on one allocation near 2 GiB, so neither the matrix nor the logits are ever whole. */
const WORDS_PER_SLICE = 16_384;
export const STATES_PER_RUN = 64;

export interface Likelihood {
  logProb: number;
  /** Of the distribution that the token was drawn from, in nats. */
  entropy: number;
}

export function largest(values: Float32Array): number {
  let best = 0;
  for (let index = 1; index < values.length; index++) if (values[index]! > values[best]!) best = index;
  return best;
}

/** A backbone that was saved without its lm_head can score, and cannot sample. */
export function hasVocabulary({ architecture, weights }: Model): boolean {
  return architecture.tiedEmbeddings || weights.has(OUTPUT_MATRIX);
}

export function projectionGraph({ architecture, weights }: Model, { precision }: Placement): Graph {
  const { vocabulary, hidden } = architecture.shape;
  const tied = architecture.tiedEmbeddings && !weights.has(OUTPUT_MATRIX);
  const name = tied ? architecture.tokenEmbedding : OUTPUT_MATRIX;
  const { stored, update } = weights.matrix(name.replace(/\.weight$/, ""), hidden, vocabulary);
  const graph = new Graph();
  const states = graph.input("states", ["rows", hidden]);
  const slices = [];
  for (let start = 0; start < vocabulary; start += WORDS_PER_SLICE) {
    const end = Math.min(vocabulary, start + WORDS_PER_SLICE);
    const part = update && { ...update, up: sliceRows(update.up, start, end) };
    const matrix = { stored: sliceRows(stored, start, end), transposed: false, update: part };
    // One product has no error to average out in later layers, so it is never in 8 bits.
    slices.push(updated(graph, states, matrix, product(graph, precision === "fp16" ? "fp16" : "fp32", states, matrix)));
  }
  graph.output("logits", graph.op("Concat", slices, { axis: 1 }));
  return graph;
}

/** From logits to each row's log of the sum of exponentials, and its entropy. */
function summaryGraph(vocabulary: number): Graph {
  const graph = new Graph();
  const logits = graph.input("logits", ["rows", vocabulary]);
  const overWords = (op: string, x: string): string => graph.op(op, [x, graph.integers(1)]);
  const peak = overWords("ReduceMax", logits);
  const lowered = graph.op("Sub", [logits, peak]);
  const weights = graph.op("Exp", [lowered]);
  const total = overWords("ReduceSum", weights);
  const logTotal = graph.op("Log", [total]);
  const mean = graph.op("Div", [overWords("ReduceSum", graph.op("Mul", [weights, lowered])), total]);
  graph.output("peak", peak);
  graph.output("logTotal", logTotal);
  graph.output("entropy", graph.op("Sub", [logTotal, mean]));
  return graph;
}

/** Hidden states to logits. It is a session of its own because scoring does not need it. */
export class VocabularyProjection {
  private constructor(
    private readonly session: Session<"logits">,
    private readonly summary: Session<"peak" | "logTotal" | "entropy">,
    private readonly placement: Placement,
  ) {}

  /** `placement` must be one that the model's own reader or decoder has, since those have been checked. */
  static async load(model: Model, placement = ON_CPU): Promise<VocabularyProjection> {
    const session = await createSession<"logits">(projectionGraph(model, placement), { device: placement.device });
    const summary = await createSession(summaryGraph(model.architecture.shape.vocabulary));
    return new VocabularyProjection(session, summary, placement);
  }

  async logits(states: Tensor): Promise<Float32Array[]> {
    return allRows(await this.project(states));
  }

  /** How likely each id is after the state in the same row. States beyond the last id are left alone. */
  async likelihoods(states: Tensor, ids: readonly number[]): Promise<Likelihood[]> {
    const likelihoods: Likelihood[] = [];
    for (let start = 0; start < ids.length; start += STATES_PER_RUN) {
      const next = ids.slice(start, start + STATES_PER_RUN);
      const logits = await this.project(
        takeRows(
          states,
          next.map((_, row) => start + row),
        ),
      );
      const { peak, logTotal, entropy } = await this.summary.run({ logits });
      likelihoods.push(
        ...next.map((id, row) => ({
          logProb: rowOf(logits, row)[id]! - peak.data[row]! - logTotal.data[row]!,
          entropy: entropy.data[row]!,
        })),
      );
    }
    return likelihoods;
  }

  /** For each token of a response; null for a first token that has no prompt before it. */
  async along({ sequence, promptState, chunks }: ResponseStates<Sequence>): Promise<(Likelihood | null)[]> {
    if (sequence.ids.length === 0) return [];
    const found: (Likelihood | null)[] = promptState
      ? await this.likelihoods(promptState, sequence.ids.slice(0, 1))
      : [null];
    // Each state predicts the token after it.
    for (const states of chunks) {
      found.push(...(await this.likelihoods(states, sequence.ids.slice(found.length, found.length + states.dims[0]!))));
    }
    return found;
  }

  async release(): Promise<void> {
    await Promise.all([this.session.release(), this.summary.release()]);
  }

  /** A device is given only the numbers of rows that it was checked with. */
  private async project(states: Tensor): Promise<Tensor> {
    const count = states.dims[0]!;
    const size = this.placement.device === "cpu" || count <= MAX_BATCH ? count : STATES_PER_RUN;
    return withRowCount((await this.session.run({ states: withRowCount(states, size) })).logits, count);
  }
}
