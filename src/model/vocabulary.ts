import type { Checkpoint } from "./checkpoint";
import { Graph } from "./graph";
import { createSession, type Session } from "./runtime";
import { sliceRows } from "./safetensors";
import type { ResponseStates, Sequence } from "./state-reader";
import { allRows, takeRows, type Tensor } from "./tensor";

/** Electron dies on one allocation near 2 GiB, so neither the matrix nor the logits are ever whole. */
const WORDS_PER_SLICE = 16_384;
const STATES_PER_RUN = 64;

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

function likelihoodOf(logits: Float32Array, id: number): Likelihood {
  const peak = logits[largest(logits)]!;
  let total = 0;
  let weighted = 0;
  for (let word = 0; word < logits.length; word++) {
    const weight = Math.exp(logits[word]! - peak);
    total += weight;
    weighted += weight * (logits[word]! - peak);
  }
  return { logProb: logits[id]! - peak - Math.log(total), entropy: Math.log(total) - weighted / total };
}

/** Hidden states to logits. It is a session of its own because scoring does not need it. */
export class VocabularyProjection {
  private constructor(private readonly session: Session<"logits">) {}

  static async load({ architecture, weights }: Checkpoint): Promise<VocabularyProjection> {
    const { vocabulary, hidden } = architecture.shape;
    const tied = architecture.tiedEmbeddings && !weights.has("lm_head.weight");
    const matrix = weights.take(tied ? architecture.tokenEmbedding : "lm_head.weight", [vocabulary, hidden]);
    const graph = new Graph();
    const states = graph.input("states", ["rows", hidden]);
    const slices = [];
    for (let start = 0; start < vocabulary; start += WORDS_PER_SLICE) {
      const words = graph.weight(sliceRows(matrix, start, Math.min(vocabulary, start + WORDS_PER_SLICE)));
      slices.push(graph.op("Gemm", [states, words], { transB: 1 }));
    }
    graph.output("logits", graph.op("Concat", slices, { axis: 1 }));
    return new VocabularyProjection(await createSession(graph));
  }

  async logits(states: Tensor): Promise<Float32Array[]> {
    return allRows((await this.session.run({ states })).logits);
  }

  /** How likely each id is after the state in the same row. States beyond the last id are left alone. */
  async likelihoods(states: Tensor, ids: readonly number[]): Promise<Likelihood[]> {
    const likelihoods: Likelihood[] = [];
    for (let start = 0; start < ids.length; start += STATES_PER_RUN) {
      const rows = ids.slice(start, start + STATES_PER_RUN).map((_, index) => start + index);
      const logits = await this.logits(takeRows(states, rows));
      likelihoods.push(...rows.map((row, index) => likelihoodOf(logits[index]!, ids[row]!)));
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

  release(): Promise<void> {
    return this.session.release();
  }
}
