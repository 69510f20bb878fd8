import type { Architecture } from "./architectures/architecture";
import { Blocks } from "./architectures/blocks";
import type { Checkpoint } from "./checkpoint";
import { Graph } from "./graph";
import { createSession, type Feeds, type Session } from "./runtime";
import { readRows, type StoredTensor } from "./safetensors";
import { takeRows, type Tensor } from "./tensor";

const CHUNK_TOKENS = 512;

/** Keys and values of the tokens so far. Never changed in place, so many continuations can share one. */
export interface Cache {
  length: number;
  tensors: Tensor[];
}

export interface Step {
  /** [batch × tokens, hidden], after the final norm. */
  hidden: Tensor;
  cache: Cache;
}

/** A prompt that has been run. */
export interface Prefix {
  cache: Cache;
  /** [1, hidden]: the state that predicts the next token. Null for an empty prompt. */
  lastHidden: Tensor | null;
}

/** The cache of the given sequences of a batch, which may repeat. */
export function selectSequences(cache: Cache, rows: readonly number[]): Cache {
  return { length: cache.length, tensors: cache.tensors.map((tensor) => takeRows(tensor, rows)) };
}

/** The cache as it stood after its first tokens. */
export function firstTokensOf(cache: Cache, length: number): Cache {
  const tensors = cache.tensors.map(({ data, dims }) => {
    const [batch, heads, , headSize] = dims as [number, number, number, number];
    const kept = new Float32Array(batch * heads * length * headSize);
    for (let head = 0; head < batch * heads; head++) {
      const start = head * cache.length * headSize;
      kept.set(data.subarray(start, start + length * headSize), head * length * headSize);
    }
    return { data: kept, dims: [batch, heads, length, headSize] };
  });
  return { length, tensors };
}

/** A checkpoint's transformer: token ids to hidden states. */
export class Decoder {
  private constructor(
    private readonly architecture: Architecture,
    private readonly session: Session,
    private readonly tokenEmbedding: StoredTensor,
    private readonly positionEmbedding: StoredTensor | null,
  ) {}

  static async load({ architecture, weights }: Checkpoint): Promise<Decoder> {
    const { shape, tokenEmbedding, positionEmbedding } = architecture;
    const graph = new Graph();
    const embeddings = graph.input("embeddings", ["rows", shape.hidden]);
    graph.output("hidden", architecture.build(new Blocks(graph, weights, shape), embeddings));
    weights.refuseUnused();
    const tokens = weights.take(tokenEmbedding, [shape.vocabulary, shape.hidden]);
    const positions = positionEmbedding ? weights.take(positionEmbedding, [shape.context, shape.hidden]) : null;
    return new Decoder(architecture, await createSession(graph), tokens, positions);
  }

  /** Extends each sequence of a batch by equally many tokens. The runtime allows a batch only one token each. */
  async extend(cache: Cache, batch: readonly (readonly number[])[]): Promise<Step> {
    const count = batch[0]!.length;
    const length = cache.length + count;
    const positions = Array.from({ length: count }, (_, index) => cache.length + index);
    const outputs = await this.session.run({
      embeddings: this.embed(batch, positions),
      sequence_shape: { data: BigInt64Array.from([batch.length, count, -1], BigInt), dims: [3] },
      last_positions: { data: new Int32Array(batch.length).fill(length - 1), dims: [batch.length] },
      total_length: { data: Int32Array.of(length), dims: [] },
      ...this.rotaryTables(positions),
      ...Object.fromEntries(cache.tensors.map((tensor, slot) => [`past${slot}`, tensor])),
    });
    const tensors = cache.tensors.map((_, slot) => outputs[`present${slot}`]!);
    return { hidden: outputs["hidden"]!, cache: { length, tensors } };
  }

  /** One sequence's hidden states, a chunk at a time, so that memory follows the cache and not the activations. */
  async *prefill(cache: Cache, ids: readonly number[], chunkTokens = CHUNK_TOKENS): AsyncGenerator<Step> {
    for (let start = 0; start < ids.length; start += chunkTokens) {
      const step = await this.extend(cache, [ids.slice(start, start + chunkTokens)]);
      cache = step.cache;
      yield step;
    }
  }

  async runPrompt(ids: readonly number[]): Promise<Prefix> {
    const { layers, kvHeads, headSize } = this.architecture.shape;
    const empty = { data: new Float32Array(0), dims: [1, kvHeads, 0, headSize] };
    let prefix: Prefix = { cache: { length: 0, tensors: new Array<Tensor>(2 * layers).fill(empty) }, lastHidden: null };
    for await (const { hidden, cache } of this.prefill(prefix.cache, ids)) {
      prefix = { cache, lastHidden: takeRows(hidden, [hidden.dims[0]! - 1]) };
    }
    return prefix;
  }

  release(): Promise<void> {
    return this.session.release();
  }

  private embed(batch: readonly (readonly number[])[], positions: readonly number[]): Tensor {
    const embeddings = readRows(this.tokenEmbedding, batch.flat());
    if (!this.positionEmbedding) return embeddings;
    const { data: offsets } = readRows(this.positionEmbedding, positions);
    return { ...embeddings, data: embeddings.data.map((value, index) => value + offsets[index % offsets.length]!) };
  }

  private rotaryTables(positions: readonly number[]): Feeds {
    const frequencies = this.architecture.rotaryFrequencies;
    if (!frequencies) return {};
    const angles = Float32Array.from(positions.flatMap((position) => frequencies.map((turn) => position * turn)));
    const dims = [positions.length, frequencies.length];
    return { cos: { data: angles.map(Math.cos), dims }, sin: { data: angles.map(Math.sin), dims } };
  }
}
