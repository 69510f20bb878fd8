import type { Random } from "../common/random";
import type { Reporter } from "../common/reporter";
import type { Checkpoint } from "./checkpoint";
import { Decoder } from "./decoder";
import { openRunner } from "./devices/choose";
import type { DeviceOptions } from "./devices/options";
import { MAX_BATCH } from "./forward/step";
import { sampleBatch, type Sample, type SamplingOptions } from "./sampling";
import { VocabularyProjection } from "./vocabulary";

/** One layer's keys for a whole batch are one allocation. */
const MAX_KEY_BYTES = 2 ** 29;

export interface Sampler {
  device: string;
  precision: string;
  /**
   * One answer for each stream of random numbers, within the model's context. After each token, `onStep` sees the
   * answers that have begun, which go on growing in place.
   */
  sample(
    promptIds: readonly number[],
    streams: readonly Random[],
    options: SamplingOptions,
    onStep?: (samples: readonly Sample[]) => void,
  ): Promise<Sample[]>;
  release(): Promise<void>;
}

export async function openSampler(
  checkpoint: Checkpoint,
  options: DeviceOptions,
  reporter: Reporter,
): Promise<Sampler> {
  const { kvHeads, headSize } = checkpoint.architecture.shape;
  const decoder = new Decoder(await openRunner(checkpoint, options, reporter, "whole"));
  const projection = await VocabularyProjection.load(checkpoint, decoder.placement);
  return {
    ...decoder.placement,
    async sample(promptIds, streams, sampling, onStep = () => {}) {
      const maxTokens = Math.min(sampling.maxTokens, checkpoint.context - promptIds.length);
      const keyBytes = 4 * kvHeads * headSize * (promptIds.length + maxTokens);
      const batchSize = Math.max(1, Math.min(MAX_BATCH, Math.floor(MAX_KEY_BYTES / keyBytes)));
      const samples: Sample[] = [];
      while (samples.length < streams.length) {
        const batch = streams.slice(samples.length, samples.length + batchSize);
        const prefix = await decoder.runPrompt(promptIds);
        const report = (growing: readonly Sample[]): void => onStep([...samples, ...growing]);
        samples.push(
          ...(await sampleBatch({ decoder, projection }, prefix, batch, { ...sampling, maxTokens }, report)),
        );
      }
      return samples;
    },
    async release() {
      await Promise.all([decoder.release(), projection.release()]);
    },
  };
}
