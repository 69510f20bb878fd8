import { DEVICE, PRECISION } from "../common/defaults";
import type { Random } from "../common/random";
import type { Reporter } from "../common/reporter";
import type { Checkpoint } from "./checkpoint";
import { Decoder } from "./decoder";
import type { DeviceOptions } from "./devices/options";
import { sampleBatch, type Sample, type SamplingOptions } from "./sampling";
import { VocabularyProjection } from "./vocabulary";

/** The key/value cache grows with the batch, so a larger group goes in several. */
const MAX_BATCH = 16;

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
  { device = "auto" }: DeviceOptions,
  reporter: Reporter,
): Promise<Sampler> {
  reporter.progress({ stage: `Loading ${checkpoint.identity.name}` });
  const model = { decoder: await Decoder.load(checkpoint), projection: await VocabularyProjection.load(checkpoint) };
  return {
    device: device === "auto" ? DEVICE : device,
    precision: PRECISION,
    async sample(promptIds, streams, options, onStep = () => {}) {
      const prefix = await model.decoder.runPrompt(promptIds);
      const maxTokens = Math.min(options.maxTokens, checkpoint.architecture.shape.context - promptIds.length);
      const samples: Sample[] = [];
      while (samples.length < streams.length) {
        const batch = streams.slice(samples.length, samples.length + MAX_BATCH);
        const report = (_: number, growing: readonly Sample[]): void => onStep([...samples, ...growing]);
        samples.push(...(await sampleBatch(model, prefix, batch, { ...options, maxTokens }, report)));
      }
      return samples;
    },
    async release() {
      await Promise.all([model.decoder.release(), model.projection.release()]);
    },
  };
}
