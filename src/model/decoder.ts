import { SILENT } from "../common/reporter";
import { isLongText } from "./architectures/structure";
import type { Checkpoint } from "./checkpoint";
import { openRunner } from "./devices/choose";
import type { DeviceOptions, Placement } from "./devices/options";
import type { CacheParts, Runner } from "./forward/runner";
import type { StepStates } from "./forward/stage";
import { stepSize, straightStep, type Step } from "./forward/step";
import { takeRows, type Tensor } from "./tensor/tensor";

/** Keys and values of the tokens so far. Go on from a cache only once: on a device, that uses it up. */
export interface Cache {
  length: number;
  parts: CacheParts;
  /** It was made for a text for which `isLongText` holds. */
  isLong: boolean;
}

export interface Extended extends StepStates {
  cache: Cache;
}

/** A prompt that has been run. */
export interface Prefix {
  ids: readonly number[];
  cache: Cache;
  /** [1, hidden]: the state that predicts the next token. Null for an empty prompt. */
  lastHidden: Tensor | null;
}

/** The cache as it stood after its first tokens. */
export function firstTokensOf(cache: Cache, length: number): Cache {
  return { ...cache, length };
}

export function releaseCache({ parts }: Cache): void {
  for (const part of parts) part?.release();
}

/** A checkpoint's transformer, for text that comes a piece at a time: token ids to hidden states. */
export class Decoder {
  constructor(private readonly runner: Runner) {}

  static async load(checkpoint: Checkpoint, options: DeviceOptions = {}, reporter = SILENT): Promise<Decoder> {
    return new Decoder(await openRunner(checkpoint, options, reporter));
  }

  get placement(): Placement {
    return this.runner.placement;
  }

  /** A cache with nothing in it, for a text that will have this many tokens. */
  emptyCache(tokens: number): Cache {
    return { length: 0, parts: [], isLong: isLongText(this.runner.model.architecture, tokens) };
  }

  /** Whether a cache can be part of a text of this many tokens. Only LongRoPE makes that depend on the number. */
  suits(cache: Cache, tokens: number): boolean {
    return cache.isLong === isLongText(this.runner.model.architecture, tokens);
  }

  /** Gives one more token to each of the cache's `sequences`, which may repeat. The others end. */
  async extend(cache: Cache, sequences: readonly number[], ids: readonly number[]): Promise<Extended> {
    let last: Extended | undefined;
    for await (last of this.run(cache, [straightStep(cache.length, ids, sequences)]));
    return last!;
  }

  /** One sequence's hidden states, a chunk at a time, so that memory follows the cache and not the activations. */
  prefill(cache: Cache, ids: readonly number[], chunkTokens = Infinity): AsyncGenerator<Extended> {
    const steps: Step[] = [];
    for (let start = 0, size; start < ids.length; start += size) {
      size = Math.min(chunkTokens, stepSize(this.runner.model.architecture.shape, cache.length + start));
      steps.push(straightStep(cache.length + start, ids.slice(start, start + size)));
    }
    return this.run(cache, steps);
  }

  /** `tokens` is the length of the text that the prompt is the start of. */
  async runPrompt(ids: readonly number[], tokens = ids.length): Promise<Prefix> {
    let prefix: Prefix = { ids, cache: this.emptyCache(tokens), lastHidden: null };
    for await (const { hidden, cache } of this.prefill(prefix.cache, ids)) {
      prefix = { ids, cache, lastHidden: takeRows(hidden, [hidden.dims[0]! - 1]) };
    }
    return prefix;
  }

  release(): Promise<void> {
    return this.runner.release();
  }

  private async *run(cache: Cache, steps: readonly Step[]): AsyncGenerator<Extended> {
    const parts = [...cache.parts];
    const { isLong } = cache;
    const marked = steps.map((step) => ({ ...step, isLong }));
    for await (const { step, ...states } of this.runner.run(marked, { cache: parts })) {
      yield { ...states, cache: { length: step.kept + step.parents.length, parts: [...parts], isLong } };
    }
  }
}
